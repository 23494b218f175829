"""Names that users' programs and stored journals depend on."""

import subprocess
import sys

import kaopu
from kaopu.core.events import EVENTS


def test_the_public_names_are_there():
    fixed = """Agent Runtime Model Context tool effect Refused NeedsReview Pending
        Answer Question Confirm Unsettled Failed"""
    assert set(fixed.split()) <= set(kaopu.__all__)
    assert all(getattr(kaopu, name) for name in kaopu.__all__)


def test_no_stored_event_has_lost_its_name():
    stored = """
        attempt_failed call_asked call_failed call_returned call_started cancel_requested commit_failed
        effect_blocked effect_checked effect_failed effect_flagged effect_opened effect_refused
        effect_reported effect_resent effect_submitted effect_succeeded effect_validated form_amended
        form_approved form_rejected form_shown frame_failed frame_opened lookup_requested message_read
        model_asked model_failed model_replied model_warned operator_settled plan_adopted review_decided
        skills_shown stage_finished summary_made turn_ended turn_paused turn_started turn_stopped
        turns_remembered undo_proposed user_said workflow_advanced"""
    assert set(stored.split()) <= EVENTS.keys()


def test_importing_the_runtime_loads_no_sdk_and_no_search():
    code = "import sys; from kaopu import Agent, Runtime; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "anthropic", "numpy", "alembic", "fastapi"} & set(loaded.split())
