"""What makes a site one event: its name and look, its pages, and participants' questions."""
