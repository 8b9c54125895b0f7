"""A Claude Code session, as its hooks report it."""

import time


class Session:
    """Sends Claude Code's payloads."""

    def __init__(self, machine, cwd, name="s1", **env):
        self.machine, self.cwd, self.name, self.env = machine, cwd, name, env

    def send(self, event, **fields):
        payload = {"session_id": self.name, "cwd": str(self.cwd), "hook_event_name": event}
        reply = self.machine.hook("claude-code", payload | fields, **self.env)
        return reply["hookSpecificOutput"]["additionalContext"] if reply else ""

    def prompt(self, text, **fields):
        return self.send("UserPromptSubmit", prompt=text, **fields)

    def edit(self, name):
        (self.cwd / name).write_text(str(time.time()))
        self.send("PostToolUse", tool_name="Write", tool_input={"file_path": str(self.cwd / name)})

    def run(self, command, output=""):
        given = {"tool_input": {"command": command}, "tool_response": {"stdout": output}}
        self.send("PostToolUse", tool_name="Bash", **given)

    def stop(self, text="Done."):
        self.send("Stop", last_assistant_message=text)

    def whole(self, prompt, file=None):
        self.prompt(prompt)
        self.edit(file) if file else self.run("make")
        self.stop()
        self.send("SessionEnd")
