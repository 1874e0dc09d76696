"""A quotation is the page's own: its code, its links and its words, and none of what a reader would not see."""

import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from course.cli import main
from course.desks.helpdesk import ask
from course.retrieval.documents import parse, read_folder
from course.retrieval.index import index_of

RENDERER = MarkdownIt("commonmark").enable("table")  # The whole parser, with none of our rules.


def folder(tmp_path, pages):
    for name, text in pages.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_text(text, encoding="utf-8")
    return tmp_path / "docs"


@pytest.mark.parametrize(
    "source",
    [
        "Run `rm -rf **/build` and `ls **/*.py`.",
        r"Open `C:\Users\me\.ssh`, or C:\Users\me\.config or \\server\share\_all.",
        "Go to https://example.com/?a=1&region=eu&copy=2, or `x?a&amp;region=eu`.",
        "See [the form](https://example.com/a_(b)?x=1&region=eu) or <https://example.com/c>.",
        "Start a comment with `<!--`.\n\nThen save.\n\nEnd it with `-->`.",
        "Start a comment with <!-- and go on.\n\nThen save.",
        "<!-- is how a comment starts.\n\nThen save.",
        'Run kubectl logs <pod-name>, or see <a href="https://example.com/d">this</a>.',
        "1. Stop it:\n\n   ```sh\n   # gently\n   stop --all <!-- x -->\n\n   sync\n   ```\n2. Wait.\n   - Really.",
        "````md\n```\n[a]: b\n```\n````",
        "Type:\n\n    # as root\n    echo '<!-- kept -->' **/*",
        "<pre>\n# as root\n\nreboot\n</pre>",
        "{{< highlight sh >}}\n# as root\nreboot\n{{< /highlight >}}",
        "<pre>\ncd /prefix\n# as root\n</pre>",
        "Print ${#files} to count them.",
        "- [Other page](other.md)\n- Then save.",
        "| Flag | Use |\n|---|---|\n| `a\\|b` | either |",
    ],
)
def test_the_source_reaches_the_reply_and_the_terminal_unchanged(tmp_path, capsys, source):
    docs = folder(tmp_path, {"p.md": f"# Clean the workspace\n\nTo clean the workspace:\n\n{source}\n"})
    assert source in ask("How do I clean the workspace?", docs).reply
    assert main(["ask", "How do I clean the workspace?", "--docs", str(docs)]) == 0
    assert source in re.sub(r"(?m)^  ", "", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("source", "quoted"),
    [
        ("[A][x], [x][] and [X].\n\n## End\n\n[x]: /u?a&region=eu", "[A](/u?a&region=eu), [x](/u?a&region=eu) and"),
        ("[![alt][i]][x]\n\n[i]: i.png\n[x]: <a b.md>", "[![alt](i.png)](<a b.md>)"),
        ("`[x]` and [y]\n\n[x]: /u", "`[x]` and [y]"),
        ("a <!-- hidden --> b `<!-- shown -->`", "a  b `<!-- shown -->`"),
        ("a\n<!--\n# hidden\n\n```\nhidden\n--> b", "a\n b"),
        ("<div>\n<!-- hidden\n\nhidden -->\nb\n</div>", "<div>\n\nb\n</div>"),
        ("- a [b<!-- hidden -->](c)\n  <!-- hidden -->\n- d", "- a [b](c)\n\n- d"),
        ("<script>\nhidden()\n\nhidden()\n</script>\n\na", "a"),
        ("[//]: # (hidden)\na", "a"),
        ("- a\n\n  ```sh\n  never closed", "- a\n\n  ```sh\n  never closed\n  ```"),
        ("```\nnever closed\n", "```\nnever closed\n```"),
        ("# T\n## Windows\n### Install\na\n## Never reboot", "## Windows\n## Install\na\n\n## Never reboot"),
        ("---\n\nSome words\n\n---\na", "Some words"),
        (f"![logo](data:image/png;base64,{'A' * 9_000}) a", "logo a"),
        ("Use TLS 1\\.2 \\(`a\\.b`\\)\\.\n\nOpen C:\\\\me\\.\n", "Use TLS 1.2 (`a\\.b`).\n\nOpen C:\\me."),
    ],
    ids=lambda text: text[:25],
)
def test_what_is_written_in_and_what_is_left_out(source, quoted):
    text = parse(source, "p.md").text
    assert quoted in text and "hidden" not in text


def test_an_address_is_quoted_and_not_searched(tmp_path):
    index = index_of(folder(tmp_path, {"p.md": "Fill in [the form](https://example.com/zebra) at the caf&eacute;."}))
    assert index.search("zebra") == [] and "zebra" in index.search("café form")[0].passage.text


def test_a_password_in_tags_is_still_redacted(tmp_path):
    docs = folder(tmp_path, {"p.md": "# Guest wifi\n\nThe guest wifi has password: <code>hunter2x</code>"})
    reply = ask("guest wifi", docs).reply
    assert "The guest wifi has" in reply and "hunter2x" not in reply


def test_a_tab_keeps_its_title_however_long_it_is():
    steps = "".join(f"    Step {n} is in [the guide][g], which explains it. <!-- hidden -->\n\n" for n in range(40))
    passages = parse(f'=== "Windows"\n\n{steps}    ```\n    # a\n\n    b\n    ```\n\n[g]: /guide', "p.md").passages
    assert len(passages) > 2
    assert all(each.text.startswith('=== "Windows"\n') and "hidden" not in each.text for each in passages)
    assert sum(each.text.count("[the guide](/guide)") for each in passages) == 40
    assert passages[-1].text.endswith("    ```\n    # a\n\n    b\n    ```")


@pytest.mark.parametrize("name", ["p.mdx", "p.md"])
def test_mdx_loses_its_imports_and_comments_and_keeps_the_labels_of_its_tabs(tmp_path, name):
    tabs = '<Tabs>\n  <TabItem label="Ubuntu">\n    ```sh\n    # as root\n\n    apt install x\n    ```\n  </TabItem>'
    page = f"import Tabs from '@theme/Tabs';\n\n# Install the agent {{#top}}\n\n{{/* hidden\n\nhidden */}}\n\n{tabs}"
    reply = ask("How do I install the agent on Ubuntu?", folder(tmp_path, {name: page})).reply
    assert f"(Install the agent):\n{tabs}" in reply and "hidden" not in reply and "@theme" not in reply


def test_a_script_is_quoted_whole_and_a_huge_one_in_parts_that_say_so():
    def script(lines):
        return "```sh\n" + "".join(f"install package-{n}\n" for n in range(lines)) + "```"

    assert [each.text for each in parse(script(150), "p.md").passages] == [script(150)]
    parts = [each.text for each in parse(script(900), "p.md").passages]
    assert all(re.fullmatch(rf"```sh\n[^`]+\n```\n\n\(Part \d+ of {len(parts)} .*", part) for part in parts)
    assert re.findall(r"install .*", "\n".join(parts)) == script(900).splitlines()[1:-1]


def test_links_that_multiply_a_page_past_its_limit_are_refused():
    with pytest.raises(ValueError, match="over the limit"):
        parse("[x] " * 9_000 + f"\n\n[x]: /{'a' * 3_000}", "p.md")


FAX = "\n# Fax machines\n\nDial 9 before the fax number."


@pytest.mark.parametrize(
    "front",
    [
        '+++\ntitle = "Fax"\nstatus = "retired"\n+++',
        "+++\n[params]\ndeprecated = true\n+++",
        '+++\nreplaced_by = "gone"\n+++',
        "+++\nexpiryDate = 2020-01-01T00:00:00Z\n+++",
        '{\n  "title": "Fax",\n  "retired": true\n}',
        "---\n\n# A note.\nstatus: Archived\n---",
        "---\nstatus:\xa0retired\n---",
        "---\ndraft: true\n---",
        "---\npublished: false\n---",
        "+++\ndraft = true\n+++",
        '{"draft": true}',
    ],
)
def test_a_retired_or_draft_page_is_not_quoted(tmp_path, front):
    run = ask("How do I dial a fax number?", folder(tmp_path, {"fax.md": front + FAX, "other.md": "Tea is free."}))
    assert run.decision == "refuse" and "Dial 9" not in run.reply


@pytest.mark.parametrize(
    "front", ['+++\nid = "F"\ndraft = false\nexpiryDate = 2999-01-01\n+++', '{"id": "F", "draft": false}']
)
def test_a_current_page_is_quoted_without_its_front_matter_whatever_a_draft_says(tmp_path, front):
    docs = folder(tmp_path, {"fax.md": front + FAX, "new.md": f"---\ndraft: true\nreplaces: F\n---{FAX}"})
    run = ask("How do I dial a fax number?", docs)
    assert run.citations == ["F"] and "From F (Fax machines):\nDial 9" in run.reply


def test_pages_that_share_an_id_are_both_found_and_cited_by_path(tmp_path):
    pages = {
        "mail/intro.md": "---\nid: intro\n---\n# Mail quota\nThe mail quota is 5 GB.",
        "mail/old.md": "---\nreplaced_by: intro\n---\n# Pigeon post\nFeed the pigeon.",
        "wiki/intro.md": "---\nid: Intro\n---\n# Wiki editing\nWiki editing needs an account.",
        "wiki/faq.md": "---\nid: faq\n---\nOld answers.",
        "wiki/new.md": "---\nreplaces: faq\n---\nNew answers.",
        "mail/faq.md": "---\nid: faq\n---\nOther answers.",
    }
    docs = folder(tmp_path, pages)
    cited = [ask(text, docs).citations for text in ("mail quota", "wiki editing", "pigeon post")]
    assert cited == [["mail/intro.md"], ["wiki/intro.md"], ["mail/intro.md"]]
    assert [d.id for d in index_of(docs).documents.values() if d.retired] == ["mail/old.md", "wiki/faq.md"]


def test_a_sections_page_is_named_after_its_folder(tmp_path):
    assert read_folder(folder(tmp_path, {"printers/_index.md": "All about them."}))[0][0].title == "printers"


CODE = st.lists(st.sampled_from(["**", "\\.", "&reg", "&amp;", "<!--", "-->", "[r]", "# ", "a. b", "<b>"]), min_size=1)
INLINE = st.one_of(
    CODE.map(lambda parts: f"`x{''.join(parts[:9])}x`"),
    st.integers(0, 99).map(lambda n: f"[link {n}. More](https://example.com/{n}_(a)?b&region=eu)"),
    st.integers(0, 99).map(lambda n: f"word{n} " * n + "end."),
    st.sampled_from(["[named][r]", "[r]", "<https://example.com/e>", "and <!-- hidden -->", "**bold**", "\\`"]),
)
LINE = st.lists(INLINE, min_size=1, max_size=8).map(" ".join)
FENCE = st.lists(CODE.map(lambda parts: "".join(parts[:9])) | st.just(""), max_size=30).map(
    lambda lines: "\n".join(["```sh", *lines, "```"])
)
BLOCK = st.one_of(
    LINE,
    FENCE,
    LINE.map(lambda line: f"## {line}"),
    LINE.map(lambda line: f"> {line}"),
    st.lists(LINE, min_size=1, max_size=4).map(lambda rows: "| h |\n|---|\n" + "\n".join(f"| {r} |" for r in rows)),
    st.tuples(LINE, FENCE).map(lambda both: "1. " + "\n".join(both).replace("\n", "\n   ")),
    st.sampled_from(["<!--\nhidden\n\n```\n-->", "text <!-- never closed"]),
)


def rendered(markdown):
    """The code, addresses and words that a reader gets."""
    tokens = [each for token in RENDERER.parse(markdown) for each in [token, *(token.children or [])]]
    code = {token.content for token in tokens if token.type in ("fence", "code_inline")}
    words = {word for token in tokens if token.type == "text" for word in re.findall(r"\w+", token.content)}
    return code, {token.attrs["href"] for token in tokens if token.type == "link_open"}, words


@settings(max_examples=100, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.lists(BLOCK, min_size=1, max_size=8))
def test_the_passages_hold_exactly_the_pages_code_links_and_words(blocks):
    page = "\n\n".join(["# Title", *blocks, "[r]: https://example.com/r?a&region=eu"])
    document = parse(page, "p.md")
    found = rendered(document.title)
    for passage in document.passages:  # Each is read alone, as it would be in a reply.
        quotation = "\n".join([*(f"## {heading}" for heading in passage.headings), passage.text])
        assert "hidden" not in quotation
        assert RENDERER.render(f"{quotation}\n\nAfter").endswith("<p>After</p>\n")  # No fence was left open.
        found = tuple(a | b for a, b in zip(found, rendered(quotation), strict=True))
    assert found == rendered(page)
