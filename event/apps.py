from django.apps import AppConfig


class EventConfig(AppConfig):
    name = "event"

    def ready(self) -> None:
        from accounts.mail import Sender, use_sender
        from event.look import current

        use_sender(lambda: Sender(current().name, current().contact_address))
