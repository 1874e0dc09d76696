"""The learner's own agent: its parts, the job that it does, and the scoreboard. The wiring is in fixtures/my_agent."""
