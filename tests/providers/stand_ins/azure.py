from tests.providers.stand_ins.base import KEY, Rejection, bearer
from tests.providers.stand_ins.openai import OpenAI


class Azure(OpenAI):
    """The v1 path: https://learn.microsoft.com/en-us/azure/foundry/openai/api-version-lifecycle"""

    provider, key_env, path = "azure", "AZURE_OPENAI_API_KEY", "/openai/v1"
    refusals = {"flag_prompt": "content management policy", "filter_reply": "filter"}
    exhaustions = {}
    # https://github.com/confident-ai/deepeval/issues/843
    most_logprobs = 5

    def key(self, request):
        # OpenAI's own client, which sends a bearer token, works on this path: the page above.
        return request.headers.get("api-key") or bearer(request)

    def authorise(self, request):
        # https://github.com/openai/codex/issues/1354
        if self.key(request) != KEY:
            raise Rejection(401, "Access denied due to invalid subscription key or wrong API endpoint.", code="401")

    def unknown_model(self, name):
        # https://github.com/microsoft/autogen/issues/822
        return Rejection(404, "The API deployment for this resource does not exist.", code="DeploymentNotFound")

    def flag_prompt(self, _):
        # https://www.dotnetstudioai.com/hospital/fix-azure-openai-content-filter-error-csharp
        message = "The response was filtered due to the prompt triggering Azure OpenAI's content management policy."
        raise Rejection(400, message, code="content_filter", innererror={"code": "ResponsibleAIPolicyViolation"})

    def throttle(self, _):
        # https://github.com/alex-wolf-ps/dbchatprov2/issues/2
        # The header is reported in https://www.developersdigest.tech/errors/api/azure-openai/429-rate-limit-exceeded
        message = (
            "Requests to the ChatCompletions_Create Operation have exceeded token rate limit of your current OpenAI S0 "
            "pricing tier. Please go here: https://aka.ms/oai/quotaincrease"
        )
        raise Rejection(429, message, {"retry-after-ms": "10"}, code="429")


class AzureDeployment(Azure):
    """The older path, with a deployment's name and a version: https://github.com/rusiaaman/chat.md/issues/2"""

    path = "/openai/deployments/judge"
    models, must_think, switchable = ("gpt-4.1-mini", "o4-mini"), ("o4-mini",), ()
    checks_model = False
    needs = {"query": {"api-version": "2025-01-01-preview"}}
    key_header = "api-key"

    def key(self, request):
        # A key goes in this header, and a bearer token is OAuth's: securitySchemes in Azure/azure-rest-api-specs,
        # specification/cognitiveservices/data-plane/AzureOpenAI/inference/stable/2024-10-21/inference.yaml
        return request.headers.get("api-key")

    def authorise(self, request):
        # With no version: https://github.com/ThinkInAIXYZ/deepchat/issues/262
        # For a listing under a deployment: https://github.com/OkGoDoIt/OpenAI-API-dotnet/issues/140
        if "api-version" not in request.query or request.method == "GET":
            raise Rejection(404, "Resource not found", code="404")
        super().authorise(request)
