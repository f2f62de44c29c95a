"""Types as they are written, in `net.json` and in Core alike."""
