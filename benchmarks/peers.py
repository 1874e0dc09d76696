"""Loop overhead of one support-ticket run beside five agent frameworks, with a scripted model.

    pip install agno smolagents langgraph langchain openai-agents pydantic-ai-slim
    python benchmarks/peers.py [--growth] [NAME ...]

Every sample is a fresh process, and the contestants take turns round by round. `course` and the
floor write a trace to disk; the peers write none. Peak RSS needs Linux.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

# Set before any peer is imported: no telemetry, trace export or update checks.
os.environ.update(
    AGNO_TELEMETRY="false",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_UPDATE_CHECK="1",
    HF_HUB_OFFLINE="1",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)

SYSTEM = "You are a support agent. Use the tools, then answer."
TICKET = "Customer C-1042 cannot log in since this morning."
FINAL = "Login is degraded (INC-7). See KB-12 for the workaround."
RAN: list[str] = []  # The argument each tool body received, in order.
Run = Callable[[], str]


def lookup_customer(customer_id: str) -> dict[str, Any]:
    """Look up a customer.

    Args:
        customer_id: The customer's id.
    """
    RAN.append(customer_id)
    return {"id": customer_id, "plan": "pro", "region": "eu"}


def incident_status(service: str) -> dict[str, Any]:
    """Get a service's incident status.

    Args:
        service: The service's name.
    """
    RAN.append(service)
    return {"service": service, "status": "degraded", "incident": "INC-7"}


def search_kb(query: str, limit: int) -> dict[str, Any]:
    """Search the knowledge base.

    Args:
        query: Words to search for.
        limit: The most results to return.
    """
    RAN.append(query)
    return {"id": "KB-12", "title": "Login workaround", "limit": limit}


TOOLS: list[Callable[..., Any]] = [lookup_customer, incident_status, search_kb]


class Call(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON text, as a provider sends it.


def plan(steps: int) -> list[Call]:
    """The three tools in rotation, with a distinct id and first argument for every call."""
    calls = []
    for i in range(steps):
        args = [{"customer_id": f"C-{i}"}, {"service": f"auth-{i}"}, {"query": f"login {i}", "limit": 3}]
        calls.append(Call(f"call_{i}", TOOLS[i % 3].__name__, json.dumps(args[i % 3])))
    return calls


def script(steps: int) -> Iterator[Call | None]:
    """The model's turns, O(1) each and repeating for every run. None means answer."""
    return cycle([*plan(steps), None])


def scratch_trace() -> Path:
    import atexit
    import tempfile

    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return Path(folder.name, "trace.jsonl")


def floor(steps: int) -> Run:
    """The least a traced loop can do: validate, call, and flush one line per event."""
    from pydantic import TypeAdapter

    tools = {fn.__name__: TypeAdapter(fn) for fn in TOOLS}  # Validates, then calls.
    turns, file = script(steps), scratch_trace().open("a", encoding="utf-8")

    def emit(kind: str, data: Any) -> None:
        file.write(json.dumps({"time": time.time(), "kind": kind, "data": data}) + "\n")
        file.flush()

    def run() -> str:
        messages: list[Any] = [SYSTEM, TICKET]
        emit("start", TICKET)
        while call := next(turns):
            emit("model", call._asdict())
            result = tools[call.name].validate_python(json.loads(call.arguments))
            emit("tool", result)
            messages += [call, json.dumps(result)]
        emit("model", FINAL)
        emit("end", "answered")
        return FINAL

    return run


def course(steps: int) -> Run:
    """Default guards on (validation, deadlines, redaction), with a trace on disk."""
    from course import Agent, Budget, tool
    from course.models import Prepared, call

    model = Prepared([*(call(c.name, **json.loads(c.arguments)) for c in plan(steps)), FINAL])
    budget = Budget(model_calls=steps + 2, tool_calls=steps + 1, tokens=10**9)
    agent = Agent(model, tools=[tool(fn) for fn in TOOLS], instructions=SYSTEM, budget=budget, trace=scratch_trace())
    return lambda: agent.run(TICKET).reply


def smolagents(steps: int) -> Run:
    from smolagents import ChatMessage, LogLevel, MessageRole, Model, TokenUsage, ToolCallingAgent, tool
    from smolagents.models import ChatMessageToolCall, ChatMessageToolCallFunction

    turns, answer = script(steps), Call("end", "final_answer", json.dumps({"answer": FINAL}))

    class Scripted(Model):
        def generate(self, *_: Any, **__: Any) -> ChatMessage:
            call = next(turns) or answer
            function = ChatMessageToolCallFunction(name=call.name, arguments=call.arguments)
            calls = [ChatMessageToolCall(id=call.id, type="function", function=function)]
            return ChatMessage(MessageRole.ASSISTANT, tool_calls=calls, token_usage=TokenUsage(10, 5))

    agent = ToolCallingAgent(
        [tool(fn) for fn in TOOLS], Scripted(), instructions=SYSTEM, max_steps=steps + 1, verbosity_level=LogLevel.OFF
    )
    return lambda: str(agent.run(TICKET))


def pydantic_ai(steps: int) -> Run:
    from pydantic_ai import Agent, ModelResponse, RequestUsage, TextPart, ToolCallPart, UsageLimits
    from pydantic_ai.models.function import FunctionModel

    turns = script(steps)

    async def scripted(*_: Any) -> ModelResponse:
        call = next(turns)
        part = ToolCallPart(call.name, call.arguments, call.id) if call else TextPart(FINAL)
        # Without usage, FunctionModel estimates tokens over the whole history on every turn.
        return ModelResponse([part], usage=RequestUsage(input_tokens=10, output_tokens=5))

    agent = Agent(FunctionModel(scripted), name="support", instructions=SYSTEM, tools=TOOLS)
    limits = UsageLimits(request_limit=steps + 1)
    return lambda: agent.run_sync(TICKET, usage_limits=limits).output


def openai_agents(steps: int) -> Run:
    from agents import Agent, Model, ModelResponse, Runner, Usage, function_tool
    from agents.testing import assistant_message, function_call

    turns = script(steps)

    class Scripted(Model):
        async def get_response(self, *_: Any, **__: Any) -> ModelResponse:
            call = next(turns)
            item = function_call(call.name, call.arguments, call_id=call.id) if call else assistant_message(FINAL)
            return ModelResponse([item], Usage(requests=1, input_tokens=10, output_tokens=5, total_tokens=15), None)

        def stream_response(self, *_: Any, **__: Any) -> Any:
            raise NotImplementedError

    tools = [function_tool(fn) for fn in TOOLS]
    agent = Agent(name="support", instructions=SYSTEM, model=Scripted(), tools=tools)
    return lambda: Runner.run_sync(agent, TICKET, max_turns=steps + 1).final_output


def langgraph(steps: int) -> Run:
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    turns = script(steps)

    class Scripted(BaseChatModel):
        @property
        def _llm_type(self) -> str:
            return "scripted"

        def bind_tools(self, *_: Any, **__: Any) -> Any:
            return self

        def _generate(self, *_: Any, **__: Any) -> ChatResult:
            call = next(turns)
            calls = [{"id": call.id, "name": call.name, "args": json.loads(call.arguments)}] if call else []
            usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
            message = AIMessage("" if call else FINAL, tool_calls=calls, usage_metadata=usage)
            return ChatResult(generations=[ChatGeneration(message=message)])

    agent = create_agent(Scripted(), TOOLS, system_prompt=SYSTEM)
    return lambda: agent.invoke({"messages": [("user", TICKET)]})["messages"][-1].content


def agno(steps: int) -> Run:
    from agno.agent import Agent
    from agno.metrics import MessageMetrics
    from agno.models.base import Model
    from agno.models.response import ModelResponse

    turns = script(steps)

    class Scripted(Model):
        def invoke(self, *_: Any, **__: Any) -> ModelResponse:
            usage = MessageMetrics(input_tokens=10, output_tokens=5, total_tokens=15)
            if not (call := next(turns)):
                return ModelResponse(role="assistant", content=FINAL, response_usage=usage)
            calls = [{"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}]
            return ModelResponse(role="assistant", tool_calls=calls, response_usage=usage)

        def unused(self, *_: Any, **__: Any) -> Any:
            raise NotImplementedError

        ainvoke = invoke_stream = ainvoke_stream = _parse_provider_response = _parse_provider_response_delta = unused

    agent = Agent(model=Scripted(id="scripted"), instructions=SYSTEM, tools=TOOLS, telemetry=False)
    return lambda: agent.run(TICKET).content


PEERS = {fn.__name__: fn for fn in (floor, course, agno, smolagents, langgraph, openai_agents, pydantic_ai)}


def worker(name: str, steps: int, seconds: float, spawned: float) -> dict[str, float]:
    """Time the first run from process start, then further runs. Every run is checked."""

    def timed(run: Run, expected: list[str]) -> tuple[float, float]:
        RAN.clear()
        wall, cpu = time.perf_counter(), time.process_time()
        text = run()
        sample = time.perf_counter() - wall, time.process_time() - cpu
        if text != FINAL or expected != RAN:
            raise AssertionError(f"{name}: {len(RAN)} of {len(expected)} tools ran, answer {text!r}")
        return sample

    def prepare(n: int) -> Callable[[], tuple[float, float]]:
        return partial(timed, PEERS[name](n), [next(iter(json.loads(c.arguments).values())) for c in plan(n)])

    once = prepare(3)
    once()
    cold = {"cold_wall": time.monotonic() - spawned, "cold_cpu": time.process_time(), "cold_rss": peak_rss_mib()}
    for _ in range(10):
        once()
    once = once if steps == 3 else prepare(steps)
    samples, deadline = [], time.monotonic() + seconds
    while not samples or time.monotonic() < deadline:
        samples.append(once())
    from statistics import median

    wall, cpu = map(median, zip(*samples, strict=True))
    return {**cold, "wall": wall, "cpu": cpu, "rss": peak_rss_mib(), "runs": len(samples)}


def peak_rss_mib() -> float:
    # Not ru_maxrss, which a child inherits from its parent.
    return int(Path("/proc/self/status").read_text(encoding="utf-8").split("VmHWM:")[1].split()[0]) / 1024


def measure(names: list[str], steps: int, rounds: int, seconds: float) -> None:
    """Print medians over rounds."""
    import subprocess
    from statistics import median

    rows: dict[str, list[dict[str, float]]] = {name: [] for name in names}
    for name in names * rounds:
        job = json.dumps([name, steps, seconds, time.monotonic()])
        out = subprocess.check_output([sys.executable, __file__, "--worker", job])
        rows[name].append(json.loads(out))
    print(f"\n{steps} tool steps, {rounds} rounds\n")
    print("| peer | CPU µs (min-max) | wall µs | runs | cold CPU ms | cold wall ms | RSS MiB first / last |")
    print("|---" * 7 + "|")
    for name, row in rows.items():
        m, cpus = {key: median(r[key] for r in row) for key in row[0]}, [r["cpu"] * 1e6 for r in row]
        print(
            f"| {name} | {m['cpu'] * 1e6:,.0f} ({min(cpus):,.0f}-{max(cpus):,.0f}) | {m['wall'] * 1e6:,.0f} "
            f"| {sum(r['runs'] for r in row)} | {m['cold_cpu'] * 1e3:,.0f} | {m['cold_wall'] * 1e3:,.0f} "
            f"| {m['cold_rss']:.0f} / {m['rss']:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        print(json.dumps(worker(*json.loads(sys.argv[2]))))
    else:
        chosen = [arg for arg in sys.argv[1:] if arg != "--growth"] or list(PEERS)
        for n, n_rounds in [(10, 3), (100, 3), (1000, 2)] if "--growth" in sys.argv else [(3, 7)]:
            measure(chosen, n, n_rounds, seconds=0.6)
