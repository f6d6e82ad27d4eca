"""The public API for benchmarks and judges. The built-in ones import nothing else of the core."""

from evalop.api.base import LabelValue, Model, Name
from evalop.api.run import SandboxSpec
from evalop.errors import CaseError, InputError, field_problems, shorten, suggestion
from evalop.models.failures import Fault, ModelFailure
from evalop.plugins.benchmark import Benchmark, Briefing, Environment, OutsideTrial, Sandbox, ToolResult
from evalop.plugins.documents import load_each, read_json_documents, read_yaml, validate
from evalop.plugins.panel import JudgeModel, Panel
from evalop.plugins.trees import walk
from evalop.records.case import Case, Reference, ReferenceCall
from evalop.records.run import Judging, MetricDefinition
from evalop.records.trace import (
    BriefingEvent,
    CallEvent,
    CommandEvent,
    EndEvent,
    Ending,
    EndReason,
    FileChange,
    FileProbeEvent,
    FilesEvent,
    Image,
    PromptEvent,
    ReplyEvent,
    ResultEvent,
    Tool,
    ToolCall,
    Trace,
)
from evalop.records.verdict import NEEDS_JUDGE_MODEL, Exchange, Finding, Judgement, JudgeReply, Outcome, Share, Vote

__all__ = [
    "NEEDS_JUDGE_MODEL",
    "Benchmark",
    "Briefing",
    "BriefingEvent",
    "CallEvent",
    "Case",
    "CaseError",
    "CommandEvent",
    "EndEvent",
    "EndReason",
    "Ending",
    "Environment",
    "Exchange",
    "Fault",
    "FileChange",
    "FileProbeEvent",
    "FilesEvent",
    "Finding",
    "Image",
    "InputError",
    "JudgeModel",
    "JudgeReply",
    "Judgement",
    "Judging",
    "LabelValue",
    "MetricDefinition",
    "Model",
    "ModelFailure",
    "Name",
    "Outcome",
    "OutsideTrial",
    "Panel",
    "PromptEvent",
    "Reference",
    "ReferenceCall",
    "ReplyEvent",
    "ResultEvent",
    "Sandbox",
    "SandboxSpec",
    "Share",
    "Tool",
    "ToolCall",
    "ToolResult",
    "Trace",
    "Vote",
    "field_problems",
    "load_each",
    "read_json_documents",
    "read_yaml",
    "shorten",
    "suggestion",
    "validate",
    "walk",
]
