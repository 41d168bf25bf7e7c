"""`recommend`: which judge, jury or cascade to use, from the published verdicts. It calls no model."""
