"""Stands in for every service of these workflows. `ain run` starts it once for each call."""

import json
import os
import sys

request = json.load(sys.stdin)
match os.environ["AINET_OP"]:
    case "Pay":
        print(f"paid {request['amount']} for {request['order']}")
    case "Close" if request["order"] == "archived":
        sys.exit("the ticket is archived")
    case "Summarise":
        print(json.dumps({"summary": request.partition(".")[0], "words": len(request.split())}))
    case "Merge":
        print("; ".join(request))
    case "Bid":
        print(request + 10)
    case "Consider":
        print(json.dumps(request >= 60))
