"""The route that lists workers."""

from django.db.models import Prefetch
from rest_framework import generics, serializers

from catalog.models import Job, Offer, Worker


class OfferSerializer(serializers.ModelSerializer[Offer]):
    suites = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Offer
        fields = ["slug", "version", "place", "device", "driver", "suites", "is_command"]


class WorkerSerializer(serializers.ModelSerializer[Worker]):
    status = serializers.ChoiceField(["live", "silent", "stopped"])
    backends = OfferSerializer(source="offers", many=True)
    job = serializers.SerializerMethodField()

    class Meta:
        model = Worker
        fields = ["name", "host", "status", "seen_at", "job", "backends"]

    def get_job(self, worker: Worker) -> int | None:
        running = Job.objects.filter(state=Job.State.RUNNING, worker=worker.name)
        return running.values_list("pk", flat=True).first()


class WorkerList(generics.ListAPIView[Worker]):
    """The workers that have registered, with their backends and their current job."""

    queryset = Worker.objects.prefetch_related(Prefetch("offers", Offer.objects.filter(available=True)))
    serializer_class = WorkerSerializer
