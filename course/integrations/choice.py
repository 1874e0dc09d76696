"""Which model answers: the offline stand-in, the live model, or a replay of it."""

from course.models import Model
from course.settings import CourseError, file_setting, use_real_model


def choose(model: Model) -> Model:
    """The model to use right now. One that only stands in gives way to the live model, or to a replay of it."""
    if not getattr(model, "stands_in", False):
        return model
    live, replaying = use_real_model(), file_setting("COURSE_REPLAY")
    if live and replaying:
        raise CourseError("USE_REAL_MODEL and COURSE_REPLAY are both set. Unset the one that you do not want.")
    if not (live or replaying):
        return model
    from course.integrations.live import Live  # Imported late, so that an offline run starts sooner.
    from course.integrations.recordings import Recording, replay

    if replaying:
        return replay(replaying)
    return Recording(Live(), path) if (path := file_setting("COURSE_RECORD")) else Live()
