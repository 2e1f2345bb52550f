"""`explain`: each BUGS statement beside the lines that it became, and why."""
