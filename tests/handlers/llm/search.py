"""The effect `Search`, over three documents."""

import json
import re
import sys

DOCUMENTS = {
    "Deadlock": "A deadlock is a state in which each process waits for another, so none can go on.",
    "Livelock": "In a livelock, processes keep changing state, but unlike in a deadlock they never block.",
    "Tides": "Tides come from the pull of the Moon.",
}

call = json.load(sys.stdin)
words = re.findall(r"\w{5,}", call["query"].lower())
found = [
    {"title": title, "url": f"doc:{title.lower()}", "snippet": text}
    for title, text in DOCUMENTS.items()
    if any(word in text.lower() for word in words)
]
json.dump(found[: call["k"]], sys.stdout)
