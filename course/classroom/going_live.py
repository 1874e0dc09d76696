"""Switch a notebook to a live model, and back. Lesson 08."""

import os
from getpass import getpass

from course.integrations.live import load_litellm
from course.settings import CourseError

_before: dict[str, str | None] = {}  # The settings that `go_live` has replaced.


def go_live(wanted: bool) -> None:
    """Ask for a model and its key, and switch it on. With False, go back to how the notebook was started."""
    while _before:
        name, value = _before.popitem()
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})
    if not wanted:
        return
    model = input("Model id, as provider/model: ").strip()
    provider, _, name = model.partition("/")
    if not name or provider not in load_litellm().provider_list:
        # What was typed is not repeated: it may be a key, pasted into the wrong box.
        raise CourseError("A model id starts with a known provider, as in openai/gpt-5.4-mini. Run the cell again.")
    settings, key_name = {"LLM_MODEL": model, "USE_REAL_MODEL": "1"}, f"{provider.upper()}_API_KEY"
    if key := getpass(f"{key_name} (leave it empty if it is set already, or not needed): ").strip():
        settings[key_name] = key
    _before.update({name: os.environ.get(name) for name in settings})
    os.environ.update(settings)
