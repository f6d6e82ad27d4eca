"""The OpenHands SDK's agent, with its terminal and its file editor."""

import os
from pathlib import Path

from openhands.sdk import LLM, Agent, AgentContext, Conversation, Tool
from openhands.tools.file_editor import FileEditorTool
from openhands.tools.terminal import TerminalTool

instructions, task = (Path(os.environ[f"AGENT_{name}_FILE"]).read_text() for name in ("SYSTEM_PROMPT", "TASK"))
# A name that LiteLLM does not know keeps it on the chat API. The run chooses the real model.
model = LLM(model="openai/agent", base_url=os.environ["AGENT_BASE_URL"], api_key=os.environ["AGENT_API_KEY"])
tools = [Tool(name=each.name) for each in (TerminalTool, FileEditorTool)]
agent = Agent(llm=model, tools=tools, agent_context=AgentContext(system_message_suffix=instructions))
conversation = Conversation(agent=agent, workspace=Path.cwd())
conversation.send_message(task)
conversation.run()
