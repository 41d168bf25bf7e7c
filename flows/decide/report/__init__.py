"""`report`: gathers from the published warehouse what someone who never runs the tool should know."""
