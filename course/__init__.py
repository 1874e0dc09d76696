"""The agent that the lessons build: a model proposes, and Python decides."""

from course.agent import Agent
from course.budget import Budget
from course.policy import Draft, Finding, Policy
from course.run import Run
from course.settings import CourseError
from course.tools import tool

__all__ = ["Agent", "Budget", "CourseError", "Draft", "Finding", "Policy", "Run", "tool"]
