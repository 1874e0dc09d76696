"""Other people's servers as tools: real processes, and scripted calls."""

import asyncio
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from course import Agent, CourseError, Finding, Policy
from course.integrations.json_schemas import Checker
from course.integrations.mcp_client import mcp_tools
from course.models import Scripted, call

SHOP = sys.executable, Path(__file__).with_name("shop_server.py")
PAGED = """
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

NAMES = ["a.b", "a_b", "a/b", "x" * 70 + "1", "x" * 70 + "2", "3d"]

async def listing(context, params):
    at = int(params and params.cursor or 0)
    more = str(at + 1) if NAMES[at + 1:] else None
    return types.ListToolsResult(tools=[types.Tool(name=NAMES[at], input_schema={"type": "object"})], next_cursor=more)

async def calling(context, params):
    return types.CallToolResult(content=[types.TextContent(text=params.name)])

async def main():
    server = Server("paged", on_list_tools=listing, on_call_tool=calling)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(main)
"""


def play(tools, *calls, **options):
    return Agent(Scripted([*calls, "Done."]), tools, **options).run("Go").of("tool")


@pytest.fixture(scope="module")
def shop():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRIVATE", "ours")
        with mcp_tools(*SHOP, reads={"stock.look-up"}, approval="die", env={"SHOP": "north"}) as tools:
            yield {tool.name: tool for tool in tools}


def test_only_the_user_can_say_that_a_tool_reads(shop):
    assert [name for name, tool in shop.items() if not tool.writes] == ["stock_look-up"]
    assert [name for name, tool in shop.items() if tool.approval] == ["die"]


def test_calls_go_through_the_dispatcher(shop):
    def no_rush(name, arguments, run):
        return Finding("permission_denied") if arguments["rush"] else None

    events = play(
        [shop["order"]],
        call("order", lines=[{"sku": "a"}], gift={"sku": "b"}),
        call("order", rush=False, lines=[{"count": 1.0, "sku": "a"}], gift={"sku": "b", "count": 1}),
        call("order", lines=[], rush=True),
        policy=Policy(on_call=[no_rush]),
    )
    assert [event["status"] for event in events] == ["ok", "repeat", "permission_denied"]
    assert events[0]["result"] == {"items": 1}
    assert shop["order"].schema["function"]["description"] == "Place an order."
    assert "Line" in shop["order"].schema["function"]["parameters"]["$defs"]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{"lines": [{"sku": "a", "count": "hunter2"}]}', "lines.0.count"),
        ('{"lines": [], "gift": {"sku": ["hunter2"]}}', "gift"),
        ('{"lines": [{}]}', "'sku' is a required"),
        ('{"lines": [], "rsh": "hunter2"}', "rsh"),
        ('["hunter2"]', "object"),
        ('{"lines": "hunter2', "Invalid JSON"),
        ('{"lines": [{"sku": "a", "count": 1e999}]}', "finite"),
    ],
)
def test_bad_arguments_are_placed_and_not_repeated(shop, text, place):
    with pytest.raises(ValueError, match=f"{place}.*with: lines, gift, rush") as fault:
        shop["order"].validate(text)
    assert "hunter2" not in str(fault.value)


def test_each_kind_of_result(shop):
    assert shop["stock_look-up"](sku="a") == ["a", "12"]
    assert shop["photo"]() == ["A kettle.", {"left_out": "The image is not text.", "mime_type": "image/png"}]
    assert shop["report"]() == [{"sold": 3}, "Stale since noon."]
    [event] = play([shop["stock_look-up"]], call("stock_look-up", sku="none"))
    assert (event["status"], "No such item." in event["error"]) == ("failed", True)


def test_threads_share_a_server_which_sees_only_the_settings_it_was_given(shop):
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda name: shop["setting"](name=name), ["SHOP", "PRIVATE"] * 4)) == ["north", "unset"] * 4
        )


def test_a_server_that_hangs_and_then_dies():
    with mcp_tools(*SHOP, reads=["pid"], only=["hang", "die", "pid"], prefix="s_") as tools:
        assert [tool.name for tool in tools] == ["s_pid", "s_hang", "s_die"]
        tools[1].seconds = 0.1
        events = play(tools, *map(call, ["s_hang", "s_pid", "s_die", "s_pid"]))
    assert [event["status"] for event in events] == ["outcome_unknown", "ok", "outcome_unknown", "failed"]
    assert events[-1]["error"].startswith("ConnectionError")


def test_in_async_code_an_exception_leaves_the_block_as_it_is_and_no_process_stays():
    kept = []

    async def main():
        with mcp_tools(*SHOP, only=["pid", "hang"]) as (pid, hang):
            hang.seconds = 0.1
            kept.extend([pid, pid(), play([hang], call("hang"))])
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        asyncio.run(main())
    assert not psutil.pid_exists(kept[1])
    with pytest.raises(CourseError, match="block had ended"):
        kept[0]()


def test_every_page_is_read_and_every_name_is_usable():
    with mcp_tools(sys.executable, "-c", PAGED) as tools:
        assert [tool() for tool in tools] == ["a.b", "a_b", "a/b", "x" * 70 + "1", "x" * 70 + "2", "3d"]
        names = list(Agent(Scripted([]), tools).toolbox)
    assert (len(names), names[1], names[-1]) == (6, "a_b", "_3d")


@pytest.mark.parametrize(
    ("command", "options", "said"),
    [
        (["no-such-program server.py"], {}, "no such program"),
        ([sys.executable, "-c", "raise SystemExit('No database, password=hunter2x9')"], {}, "It wrote: No database"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], {"start_seconds": 0.3}, "not ready within 0.3 s"),
        (SHOP, {"token": "x"}, "for its URL"),
    ],
)
def test_a_server_that_cannot_start(command, options, said):
    before = set(psutil.Process().children())
    with pytest.raises(CourseError, match=said) as fault, mcp_tools(*command, **options):
        pass
    assert "hunter2" not in str(fault.value)
    assert set(psutil.Process().children()) <= before


def test_a_server_at_a_url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, server = f"http://127.0.0.1:{port}/mcp", subprocess.Popen([*SHOP, str(port)])
    try:
        while server.poll() is None and not any(
            c.status == "LISTEN" for c in psutil.Process(server.pid).net_connections()
        ):
            time.sleep(0.05)
        for option in ("reads", "approval", "only"):
            with (
                pytest.raises(CourseError, match=f"`{option}` names 'ordr'.*order"),
                mcp_tools(url, **{option: ["ordr"]}),
            ):
                pass
        with mcp_tools(url, only=["setting", "die"], token="t") as (setting, die):
            assert setting(name="NOTHING") == "unset"
            with pytest.raises(ConnectionError):
                die()
    finally:
        server.kill()
        server.wait()
    with pytest.raises(CourseError, match=r"server 127.0.0.1: ") as fault, mcp_tools(f"{url}?key=abc"):
        pass
    assert "abc" not in str(fault.value)


def test_seconds_holds_for_a_direct_call_too():
    with mcp_tools(*SHOP, only="hang", seconds=0.1) as [hang], pytest.raises(TimeoutError):
        hang()


@pytest.mark.parametrize(
    "schema", [{"properties": {"a": {"$ref": "other.json"}}}, {"properties": {"a": {"type": "text"}}}]
)
def test_a_schema_that_cannot_be_checked_is_refused(schema):
    with pytest.raises(ValueError, match="its schema"):
        Checker(schema)


def test_schemas_as_other_languages_write_them():
    properties = {
        "name": {"type": "string", "pattern": r"^\p{L}+$"},
        "code": {"type": "string", "pattern": "^A", "default": None},
        "pair": {"items": [{"type": "integer"}]},
        "node": {"$ref": "#/definitions/node"},
        "lost": {"$ref": "#/definitions/lost"},
    }
    node = {"properties": {"size": {"default": 1}, "next": {"$ref": "#/definitions/node"}}}
    draft = "http://json-schema.org/draft-07/schema#"
    checker = Checker({"$schema": draft, "properties": properties, "definitions": {"node": node}})
    filled = checker.read({"name": "Zoë", "node": {"next": {}}})
    assert filled == {"name": "Zoë", "node": {"size": 1, "next": {"size": 1}}} == checker.read(filled)
    for bad in ({"code": "B"}, {"pair": ["1"]}, {"lost": 1}):
        with pytest.raises(ValueError, match=r"must meet|broken"):
            checker.read(bad)
