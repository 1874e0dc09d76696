"""The edges: live models, replays, MCP, OpenTelemetry and files of tickets."""
