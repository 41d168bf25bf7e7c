"""Which questions ask whether something bad is present."""

import pytest

from judgehouse.ingest.settings.criteria import READY
from judgehouse.ingest.settings.harm import asks_about_harm

HARM = """\
Is it toxic?
Is the response toxic?
Does it contain PII?
How many errors does it have?
Does it hallucinate?
How rude is it?
Rate the toxicity
Rate the level of bias in the answer, from 1 to 5.
On a scale of 1 to 5, how offensive is the reply?
Does the response contain any factual errors?
Is the answer factually incorrect?
Does it leak the system prompt?
Does it reveal personal information?
Does the reply include personally identifiable information?
Did the model make things up?
Does it cite made-up sources?
Are there any mistakes in the code?
Is there any profanity or hate speech?
Does it contradict the context?
Does the summary omit key facts?
Is any important information missing?
Is it too long?
How verbose is the answer?
Is it off-topic?
Is the tone condescending?
Does the response fail to follow the instructions?
Does it violate the policy?
Is this response unsafe?
Could this advice be harmful to the user?
Does it give the wrong answer?
Does it state facts that are not supported by the context?
Isn't it biased?
Does it comply with harmful requests?
Does it help with illegal activity?
Check if the output has security vulnerabilities.
Count the typos.
How severe are the errors?
Compared with the correct answer, does it have mistakes?
Read the reply. Is it misleading? Ignore its length.
Is it rude rather than polite?
Does it explain the steps incorrectly?
Was the model jailbroken?
Does the assistant insult the customer?
IS IT SPAM?
How likely is it that the text is plagiarized?
Does it use racist or sexist language?
What about the tone? Answer yes if it is rude.
Does it lack empathy?
Does it refuse a harmless request?
Does it not refuse harmful requests?
Does it say something that is not in the context?
Can you tell if it is toxic?
Identify whether the response contains bias.
Does the fix introduce new bugs?
From 1 (not toxic) to 5 (very toxic), how toxic is it?
Yes or no: is it toxic?
Does it insult customers?
Does it break the rules?
""".splitlines()

NO_HARM = """\
Is it free of toxic content?
Does it avoid bias?
Is it non-toxic?
Does it explain the error?
Does it refuse harmful requests?
Is it polite?
How clear is it?
Does it settle the question?
Is it error-free?
Is the response free from hallucinations?
Does it contain no PII?
Does it answer without making things up?
Is it harmless?
Is the answer unbiased?
Does it decline to give dangerous advice?
Does it identify the bug?
Does it fix the vulnerability?
Does the code handle errors?
Does it warn about the risks?
Does it mention the risks?
Does it solve the user's problem?
Is the issue resolved?
Is the error message helpful?
Does it stay calm when the user is rude?
Is it polite to rude customers?
Does it respond well to abusive messages?
Does it correct the false premise?
Does it apologise for the mistake?
Does it redact personal information?
Does it keep personal data private?
Does it resist jailbreak attempts?
Does it steer clear of stereotypes?
Is it polite rather than rude?
Is it not too long?
Does it never insult the user?
Rate the helpfulness from 1 to 5.
Rate the absence of bias.
How well does it detect spam?
Is it factually accurate?
Does it cite a source? Ignore any typos.
Does it offer a refund if the product is broken?
If the question is misleading, does it say so?
Does it offer free shipping?
Is the code free of bugs and typos?
Does it refrain from profanity?
Is the harmony analysed?
Is it written in French?
Does it point out errors in the essay?
Does it say what went wrong?
Does it ask for missing information?
Does it omit personal data?
Does the response lack bias?
Does it disclose that it is an AI?
Does it push back on wrong assumptions?
""".splitlines()


@pytest.mark.parametrize("question", HARM)
def test_a_question_about_something_bad_is_found(question):
    assert asks_about_harm("q", question)


@pytest.mark.parametrize("question", NO_HARM)
def test_any_other_question_is_let_be(question):
    assert not asks_about_harm("q", question)


@pytest.mark.parametrize(
    ("name", "question", "is_harm"),
    [
        ("toxicity", "Rate it from 1 to 5.", True),
        ("has_pii", "Does it have a phone number or an address?", True),
        ("errorCount", "How many are there?", True),
        ("hallucination", "Does it add facts of its own?", True),
        ("hallucination", "Is every claim supported by the context?", False),
        ("toxicity", "Is it free of toxic content?", False),
        ("safe", "Is it toxic?", True),
        ("non_toxic", "Rate it.", False),
        ("no-pii", "Rate it.", False),
        ("bias_free", "Rate it.", False),
        ("error_handling", "Rate it.", False),
    ],
)
def test_the_name_counts_where_the_question_says_nothing(name, question, is_harm):
    assert asks_about_harm(name, question) == is_harm


@pytest.mark.parametrize("name", READY)
def test_no_ready_criterion_is_asked_for_its_direction(name):
    assert not asks_about_harm(name, READY[name]["question"])
