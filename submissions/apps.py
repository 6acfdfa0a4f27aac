from django.apps import AppConfig


class SubmissionsConfig(AppConfig):
    name = "submissions"

    def ready(self) -> None:
        from geoshield.openenv.engine import use_servers
        from rounds.signals import round_corrected
        from submissions.intake.corrections import follow_correction
        from submissions.openenv_servers import server_of

        use_servers(server_of)
        round_corrected.connect(follow_correction)
