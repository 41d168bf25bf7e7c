"""What the published warehouse says. These only read, and so never wait."""
