"""The steps of a conversation, around the pipeline.

Each step is a generator that yields the requests that it wants aligned and is sent their results, so that the steps
of many recordings share batches.
"""

from collections.abc import Generator, Sequence
from typing import Any

from aligner.engine.policy import Policy
from aligner.engine.request import Align, Outcome, Request
from aligner.engine.speakers.overlap import time_overlaps
from aligner.engine.speakers.policy import forcing
from aligner.engine.speakers.remarks import find_remarks
from aligner.engine.speakers.revise import Conversation, Step
from aligner.engine.speakers.utterances import keep_to_utterances
from aligner.engine.speakers.voices import merge, split_by_channel
from aligner.errors import AlignerError
from aligner.result import Alignment, is_deferred
from aligner.text.verbatim import is_verbatim


def with_conversations(
    items: Sequence[Request | AlignerError], align: Align, policy: Policy, threshold: float
) -> list[Outcome]:
    """Align the items, each conversation a channel at a time and then again where its voices overlap.

    `threshold` is the confidence under which a word is uncertain.
    """
    if not any(map(_may_be_conversation, items)):
        return align(items, policy)
    steps = _together([_conversation(item, threshold) for item in items])
    try:
        wanted = next(steps)
        while True:
            results = {}
            for forced, guided in dict.fromkeys((one.forced, one.guided) for one in wanted):
                alike = [one for one in wanted if (one.forced, one.guided) == (forced, guided)]
                results[forced, guided] = iter(align(alike, forcing(policy, guided) if forced else policy))
            wanted = steps.send([next(results[one.forced, one.guided]) for one in wanted])
    except StopIteration as done:
        return done.value


def _may_be_conversation(item: Request | AlignerError) -> bool:
    if not isinstance(item, Request):
        return False
    return item.may_overlap or bool(item.transcript and (item.transcript.spans or item.transcript.lines[1:]))


def _conversation(item: Request | AlignerError, threshold: float) -> Step[Outcome]:
    if isinstance(item, AlignerError):
        return item
    try:
        voices = split_by_channel(item)
    except AlignerError as error:
        return error
    results = yield from _together([_one_channel(voice, threshold) for voice in voices])
    if error_of_one := next((result for result in results if isinstance(result, AlignerError)), None):
        return error_of_one
    if len(voices) > 1 and not item.may_overlap and all(result.verdict == "mismatch" for result in results):
        # The channels were paired by the utterances' times, which may be wrong. Naming no speakers mixes them.
        return (yield from _one_channel(item.with_choices(speakers={}), threshold))
    return merge(item, voices, results)


def _one_channel(request: Request, threshold: float) -> Step[Outcome]:
    (result,) = yield [request]
    if not (isinstance(result, Alignment) and request.transcript):
        return result
    # A deferred result has no labels, so its speakers are the typed ones. Reading its lines would make its words.
    lines = request.transcript.lines if is_deferred(result) else result.lines
    has_several = len({line.speaker for line in lines} - {None}) > 1
    is_talk = has_several or is_verbatim(request.transcript, result.language)
    if not (is_talk or request.transcript.spans or (result.verdict == "partial" and lines[1:])):
        return result
    conversation = Conversation.of(request, result, threshold)
    if conversation.spans:
        conversation = yield from keep_to_utterances(conversation)
    if has_several and conversation.spans:
        conversation = yield from time_overlaps(conversation)
    elif not conversation.spans and result.verdict != "mismatch":
        conversation = yield from find_remarks(conversation, is_talk)
    return conversation.finished()


def _together(steps: Sequence[Step[Any]]) -> Generator[list[Request], list[Outcome], list[Any]]:
    """Runs the steps side by side, and returns what each returns."""
    returned: list[Any] = [None] * len(steps)
    answers: dict[int, Any] = dict.fromkeys(range(len(steps)))
    while True:
        wanted = {}
        for number, answer in answers.items():
            try:
                wanted[number] = steps[number].send(answer)
            except StopIteration as done:
                returned[number] = done.value
        if not wanted:
            return returned
        results = iter((yield [request for own in wanted.values() for request in own]))
        answers = {number: [next(results) for _ in own] for number, own in wanted.items()}
