"""A stand-in on loopback for each provider's chat completions. None of them is a recording of the real service.

Each habit cites where it was read: the provider's documents or source, an issue that quotes the provider's reply, or
the version of the real server that it was seen on.
"Reported" marks a source that is another project's note on its own calls. What has no source is left out, and what the
engine would make of it is tested in tests/ingest/engines/test_oddities.py, under no provider's name.
"""

from tests.providers.stand_ins.anthropic import Anthropic
from tests.providers.stand_ins.azure import Azure, AzureDeployment
from tests.providers.stand_ins.gemini import Gemini
from tests.providers.stand_ins.hosts import XAI, Bedrock, DeepSeek, Groq, Mistral, Together
from tests.providers.stand_ins.llama_cpp import LlamaCpp
from tests.providers.stand_ins.lmstudio import LMStudio
from tests.providers.stand_ins.ollama import Ollama
from tests.providers.stand_ins.openai import OpenAI
from tests.providers.stand_ins.openrouter import OpenRouter
from tests.providers.stand_ins.vllm import VLLM

STAND_INS = (
    *(OpenAI, Azure, AzureDeployment, Anthropic, Gemini, OpenRouter, Groq, Mistral, Together, DeepSeek, XAI, Bedrock),
    *(Ollama, LlamaCpp, LMStudio, VLLM),
)
