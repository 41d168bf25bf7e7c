"""Other tools' names for our fields. The first tool whose marks a row has is that row's."""

from dataclasses import replace

from judgehouse.ingest.readers.tools import batches, deepeval, mlflow, others, promptfoo, traces
from judgehouse.ingest.readers.tools.tool import Tool

_ASKS = "messages question input query prompt user_input text *"
_SAYS = "answer output response result completion text content messages choices.0.message generations.0.0.text *"
_CONTEXTS = "context contexts documents retrieved_contexts"


def _under(prefixes: str, keys: str) -> str:
    return " ".join(prefix + key for key in keys.split() for prefix in prefixes.split())


_INPUTS, _OUTPUTS = _under("inputs. input. input_", _ASKS) + " inputs", _under("outputs. output_", _SAYS) + " outputs"
_PASSAGES = _under("inputs. input. input_ outputs. output. output_", _CONTEXTS)
_TRACED = {"prompt": _under("input.", _ASKS) + " input", "context": _PASSAGES}
_PREFERENCE = {"label": "preference_strength overall_preference"}

BATCH_REQUESTS = Tool(
    "OpenAI's batch input",
    ("custom_id", "body.messages body.input body.prompt"),
    {"prompt": "body.messages body.input body.prompt", "system_prompt": "body.instructions", "tools": "body.tools"},
    keep="custom_id",
)
BATCH_OUTPUT = Tool(
    "OpenAI's batch output",
    ("custom_id", "response.status_code error.message error.code"),
    {
        **BATCH_REQUESTS.fields,
        "response": "response.body.choices.0.message response.body.choices.0.text response.body.output",
        "system": "response.body.model",
    },
    keep="custom_id",
    prepare=batches.prepare,
    failure=batches.failure,
)
_LANGFUSE = Tool(
    "Langfuse",
    ("input", "output statusMessage", "bookmarked htmlPath projectId traceName parentObservationId"),
    _TRACED | {"response": _under("output.", _SAYS) + " output", "time": "startTime timestamp"},
    spread="input output",
    reads="type level statusMessage parentObservationId input output",
    failure=traces.langfuse_failure,
    scores=traces.langfuse_scores,
    span=traces.langfuse_span,
)
_MLFLOW = Tool(
    "MLflow",
    ("inputs request outputs predictions", "*/score */value"),
    {
        "prompt": _under("inputs. request.", _ASKS) + " inputs request",
        "response": _under("outputs. response.", _SAYS) + " outputs predictions response",
        "references": "expectations.expected_response expected_response/value expected_response ground_truth targets "
        "target expectations.expected_facts expected_facts/value",
        "context": _under("inputs. request. outputs. response.", _CONTEXTS),
        "time": "request_time timestamp_ms",
    },
    spread="inputs request outputs response expectations",
    prepare=mlflow.prepare,
    scores=mlflow.scores,
    failure=mlflow.failure,
)

TOOLS = (
    Tool("the table of items", ("item_id", "kind", "is_random_label", "prompt"), {}, prepare=others.published),
    Tool(
        "Inspect",
        ("epoch", "target", "input", "messages", "output.choices output.model error.message"),
        {"response": "messages", "references": "target", "system": "model output.model", "tools": "tools"},
        spread="metadata",
        keep="id epoch task metadata.*",
        prepare=others.inspect,
        failure=others.inspect_failure,
        scores=others.inspect_scores,
        has_ids=False,
    ),
    Tool(
        "promptfoo",
        ("prompt.raw", "provider.id", "success"),
        {
            "prompt": "prompt.raw",
            "response": "response.output",
            "system": "provider",
            "context": "vars.context",
            "references": f"{promptfoo.REFERENCES} testCase.assert.value",
        },
        spread="vars",
        keep="vars.*",
        prepare=promptfoo.prepare,
        paths=promptfoo.paths,
        failure=promptfoo.failure,
        scores=promptfoo.scores,
        test=promptfoo.test,
    ),
    BATCH_OUTPUT,
    BATCH_REQUESTS,
    Tool(
        "Label Studio", ("data", "annotations"), {}, "prompt", prepare=others.tasks, scores=others.label_studio_scores
    ),
    Tool("Label Studio", ("annotation_id", "lead_time"), {}, prepare=others.annotation),
    Tool(
        "Langfuse",
        ("input", "expectedOutput", "datasetId datasetName sourceTraceId"),
        _TRACED | {"references": _under("expectedOutput.", _SAYS) + " expectedOutput"},
        spread="input expectedOutput",
    ),
    _LANGFUSE,
    replace(_LANGFUSE, marks=("type", "traceId projectId parentObservationId"), fits=traces.is_observation),
    Tool(
        "Ragas",
        ("user_input",),
        {
            "prompt": "user_input",
            "response": "response",
            "references": "reference",
            "context": "retrieved_contexts reference_contexts",
        },
        "prompt",
        prepare=others.ragas,
        scores=others.ragas_scores,
    ),
    Tool(
        "Ragas",
        ("question", "contexts", "answer ground_truth ground_truths"),
        {"context": "context contexts", "references": "references ground_truth ground_truths"},
        scores=others.early_ragas_scores,
    ),
    Tool(
        "DeepEval",
        ("input", "actual_output expected_output"),
        {
            "prompt": "input",
            "response": "actual_output",
            "references": "expected_output",
            "context": "retrieval_context context",
        },
        "response",
        prepare=deepeval.prepare,
        reads="tools_called",
        scores=deepeval.scores,
    ),
    Tool(
        "DeepEval",
        ("turns", "scenario expected_outcome metricsData"),
        {"response": "turns", "references": "expected_outcome"},
        "response",
        scores=deepeval.scores,
    ),
    Tool(
        "LangSmith",
        (
            "inputs inputs.* input.*",
            "outputs outputs.* error",
            "run_type execution_time reference_outputs reference.* feedback.*",
        ),
        {
            "prompt": _INPUTS,
            "response": _OUTPUTS,
            "references": _under("reference_outputs. reference.", _SAYS),
            "context": _PASSAGES,
            "system": "session_name",
            "time": "start_time",
        },
        "prompt",
        spread="inputs outputs reference_outputs",
        reads="error status parent_run_id",
        failure=traces.langsmith_failure,
        scores=traces.langsmith_scores,
        span=traces.langsmith_span,
        test=traces.langsmith_test,
        has_ids=False,
    ),
    _MLFLOW,
    replace(_MLFLOW, marks=("trace_id", "request", "response", "assessments spans")),
    replace(_MLFLOW, marks=("inputs", "outputs predictions"), fits=mlflow.is_table, unless="prompt"),
    replace(
        _MLFLOW,
        marks=("inputs", "outputs predictions", "ground_truth targets target expectations expected_response"),
        unless="prompt",
    ),
    Tool(
        "a LangSmith data set",
        ("inputs inputs.* input_*", "outputs outputs.* output_*"),
        {"prompt": _INPUTS, "references": _OUTPUTS, "context": _PASSAGES},
        "prompt",
        spread="inputs outputs",
    ),
    Tool("SQuAD", ("question", "answers.text"), {"references": "answers"}, prepare=others.squad),
    Tool(
        "Arena 55k",
        ("prompt", "response_a", "response_b", "winner_model_a", "winner_model_b"),
        {},
        prepare=others.arena,
        reads="winner_tie",
    ),
    Tool(
        "HelpSteer 3",
        ("context", "response1", "response2", "overall_preference"),
        _PREFERENCE | {"prompt": "context", "category": "domain"},
        prepare=others.preference,
    ),
    Tool(
        "HelpSteer 2",
        ("prompt", "response_1", "response_2", "preference_strength"),
        _PREFERENCE,
        prepare=others.preference,
    ),
    Tool("HelpSteer 2", ("prompt", "response", *others.RATINGS), {}, prepare=others.ratings),
)
