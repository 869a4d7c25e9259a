from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0012_narrowed_timings"),
    ]

    operations = [
        migrations.CreateModel(
            name="WatchedModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(editable=False, max_length=200, unique=True)),
                ("document", models.TextField(editable=False)),
                ("digest", models.CharField(editable=False, max_length=64)),
                (
                    "release",
                    models.CharField(
                        editable=False, help_text="Of the Opmatrix that read the model.", max_length=50
                    ),
                ),
                ("author", models.CharField(editable=False, max_length=250)),
                ("sent_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
    ]
