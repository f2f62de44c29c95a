"""A research flow whose agents are Python. The handlers are local stand-ins, so it runs offline."""

from dataclasses import dataclass

from ainet import sdk


@dataclass
class Query:
    text: str
    k: int = 2


@dataclass
class Doc:
    url: str
    snippet: str


@dataclass
class Draft:
    text: str
    cites: list[str]


search = sdk.Effect("Search", Query, list[Doc], usd=0.004, idempotent=True)
llm = sdk.Effect("LLM", str, str, usd=0.02, tokens=16_000, idempotent=True)
publish = sdk.Effect("Publish", Draft, str)


@sdk.agent(uses=[search, llm], max_calls=2)
async def researcher(question: str, context: sdk.Context) -> Draft:
    try:
        docs = await context.call(search, Query(question))
    except sdk.Failed:
        docs = []
    text = await context.call(llm, "\n".join([question, *(doc.snippet for doc in docs)]))
    return Draft(text, [doc.url for doc in docs])


@sdk.agent(uses=[llm], max_calls=1)
async def critic(draft: Draft, context: sdk.Context) -> bool:
    return bool(draft.cites) and "yes" in await context.call(llm, f"Is this ready?\n{draft.text}")


flow = sdk.Flow("Research", budget=sdk.Budget(usd=0.10))
question = flow.input("question", str)
draft = flow.stage("draft", researcher(question), retry=2, timeout=60)
approved = flow.stage("approved", critic(draft))
url = flow.output("url", flow.stage("published", sdk.branch(approved, publish(draft), "not published")))


async def look_up(query: Query) -> list[Doc]:
    return [Doc(f"https://example.org/{rank}", "The Moon pulls on the sea.") for rank in range(query.k)]


async def complete(prompt: str) -> str:
    return "yes" if prompt.startswith("Is this ready?") else prompt.splitlines()[-1]


async def post(draft: Draft) -> str:
    return f"https://example.org/posts/{len(draft.text)}"


if __name__ == "__main__":
    report = flow.explore()
    print(report)
    if report.verdict == "ok":
        result = flow.run(
            {"question": "Why tides?"}, handlers={search: look_up, llm: complete, publish: post}
        )
        print(f"{result[url]}, for ${result.run.cost.usd}")
