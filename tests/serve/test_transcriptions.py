import httpx2
import openai
import pytest


@pytest.fixture(scope="module")
def api():
    """Gives OpenAI's client for one of our servers."""
    with httpx2.Client(trust_env=False, verify=False) as http:
        yield lambda ours: openai.OpenAI(
            base_url=f"{ours.base_url}/v1", api_key="none", max_retries=0, http_client=http
        )


@pytest.fixture
def create(api, clip):
    def call(client, **fields):
        return api(client).audio.transcriptions.create(
            **{"model": "whisper-1", "file": ("talk.wav", clip.wav)} | fields
        )

    return call


def test_openais_client_gets_word_times(create, client, samples):
    heard = create(client, response_format="verbose_json", timestamp_granularities=["word", "segment"], temperature=0)
    rows = [row.split("\t") for row in (samples / "lighthouse.words.tsv").read_text().splitlines()[:10]]
    assert [word.word for word in heard.words] == [row[2].strip(".") for row in rows]
    for word, (start, end, _) in zip(heard.words, rows, strict=True):
        assert (word.start, word.end) == pytest.approx((float(start), float(end)), abs=0.12)
    assert (heard.language, heard.duration) == ("english", 3.3)
    assert [segment.text.strip() for segment in heard.segments] == [heard.text]
    type(heard).model_validate(heard.model_dump())  # the client itself checks nothing


def test_its_other_formats(create, canned, clip, result):
    assert create(canned).text == clip.text
    assert create(canned, response_format="text") == clip.text + "\n"
    assert create(canned, response_format="verbose_json").words is None
    for format in ("srt", "vtt"):
        assert create(canned, response_format=format) == result.render(format)


def test_a_prompt_sets_the_style(create, client):
    assert create(client, prompt="The colour of the harbour, my neighbour said.").text.endswith("harbour.")


def test_a_known_text_can_be_given(create, client):
    text = "The OLD light-house stands at the end of the harbour."
    assert create(client, extra_body={"transcript": text}, language="en").text == text


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": 0.0, "prompt": "", "stream": False, "chunking_strategy": "auto", "include": []},
        {"prompt": " ", "stream": None, "chunking_strategy": None},
        {"model": "tiny"},
        {"model": "openai/whisper-tiny"},
    ],
)
def test_a_field_that_asks_for_what_we_do_passes(create, canned, clip, fields):
    assert create(canned, **fields).text == clip.text


def test_a_list_of_one_language_is_that_language(create, client, clip):
    heard = create(client, languages=["de"], response_format="verbose_json", extra_body={"transcript": clip.text})
    assert heard.language == "german"


REFUSED = [
    ("timestamp_granularities", ["word"], "unsupported_value", "need response_format=verbose_json"),
    ("timestamp_granularities", ["segment"], "unsupported_value", "need response_format=verbose_json"),
    ("response_format", "xml", "unsupported_value", "is not one of json, text"),
    ("stream", True, "unsupported_value", "comes whole"),
    ("temperature", 0.2, "unsupported_value", "send 0"),
    ("temperature", "warm", "unsupported_value", "send 0"),
    ("chunking_strategy", {"type": "server_vad", "threshold": 0.5}, "unsupported_value", "send auto"),
    ("include", ["logprobs"], "unsupported_parameter", "no log probabilities"),
    ("keywords", ["harbor"], "unsupported_parameter", "as vocabulary"),
    ("known_speaker_names", ["agent"], "unsupported_parameter", "need response_format=diarized_json"),
    ("known_speaker_references", ["data:audio/wav;base64,"], "invalid_value", "for each of"),
    ("languages", ["en", "de"], "unsupported_value", "one language"),
    ("language", "Elvish", "invalid_value", "unknown language"),
    ("file", ("talk.wav", b"no sound"), "invalid_value", "talk.wav: "),
    ("model", "gpt-4o-transcribe", "model_not_found", "this server has .*tiny"),
]


@pytest.mark.parametrize(("field", "value", "code", "cause"), REFUSED)
def test_its_client_shows_the_field_and_the_cause_of_a_refusal(create, canned, field, value, code, cause):
    with pytest.raises(openai.NotFoundError if field == "model" else openai.BadRequestError, match=cause) as caught:
        create(canned, **{field: value})
    assert (caught.value.param, caught.value.code, caught.value.type) == (field, code, "invalid_request_error")


@pytest.mark.parametrize(
    ("field", "code"),
    [("langauge", "unknown_parameter"), ("language[code]", "unknown_parameter"), ("channel", "unsupported_parameter")],
)
def test_a_field_that_is_not_openais_is_refused(create, canned, field, code):
    with pytest.raises(openai.BadRequestError) as caught:
        create(canned, extra_body={field: "1"})
    assert (caught.value.param, caught.value.code) == (field, code)


def test_the_models_are_listed_and_each_can_be_retrieved(api, canned):
    models = api(canned).models
    assert [model.id for model in models.list()] == ["tiny", "whisper-1"]
    for name in ("tiny", "whisper-1", "openai/whisper-tiny"):
        assert openai.types.Model.model_validate(models.retrieve(name).model_dump()).id == name
    with pytest.raises(openai.NotFoundError) as caught:
        models.retrieve("openai/whisper-large-v3")
    assert (caught.value.param, caught.value.code) == ("model", "model_not_found")


def test_a_guards_refusal_has_openais_code(api, serving):
    with serving(token="another") as client, pytest.raises(openai.AuthenticationError) as caught:
        api(client).models.list()
    assert (caught.value.param, caught.value.code) == (None, "invalid_api_key")
