"""The Streamlit dashboard. It reads the published warehouse, and nothing else."""

LABELLING_SWITCH = "JUDGEHOUSE_LABELLING"
"""The variable by which `ui --label` adds the one page that writes."""
