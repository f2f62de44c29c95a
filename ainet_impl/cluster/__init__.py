"""One run on several machines, apart from its transport. A site reduces the cells of one location, a
performer makes the calls of one node, and the hub takes every decision."""
