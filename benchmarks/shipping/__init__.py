"""After shipping: `adapt`, `monitor`, abstaining and `explain`."""
