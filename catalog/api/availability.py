"""The route that holds what some ops need against a target."""

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.parsing import body_of
from catalog.api.schema import AvailabilityAnswer, Error, NeedAnswer, reference
from catalog.formats.checking import typed_and_printable
from catalog.queries.availability import AvailabilityQuestion, merged_needs
from runners.common.json_bytes import BadDocument


class AvailabilityView(APIView):
    scopes = {"POST": None}  # it writes nothing

    @extend_schema(
        request={"application/json": reference(AvailabilityQuestion)},
        responses={200: reference(AvailabilityAnswer), 400: reference(Error)},
    )
    def post(self, request: Request) -> Response:
        """Whether a target, or a backend's, meets the merged needs of these ops and types. Needs no token."""
        question = typed_and_printable(body_of(request), AvailabilityQuestion)
        if (question.target is None) == (question.backend is None):
            raise BadDocument("target", "give either a target or a backend.")
        asked = merged_needs(question)
        (verdict,) = asked.verdicts
        needs = [
            NeedAnswer(
                need.kind, need.any_of, need.version, list(askers), need.is_met_by(verdict.offer), need.until
            )
            for need, askers in asked.needs.askers.items()
        ]
        answer = AvailabilityAnswer(
            not verdict.unmet,
            asked.needs.min_version,
            asked.needs.max_version,
            verdict.unmet,
            needs,
            asked.warnings,
        )
        return Response(msgspec.to_builtins(answer))
