from django.urls import path, re_path

from event import question_views, terms, views

urlpatterns = [
    path("pages/<slug:page>", views.page, name="event-page"),
    re_path(r"^pictures/(?P<picture>[0-9a-z.]+)$", views.picture, name="picture"),
    path("accent.css", views.accent, name="accent"),
    path("accounts/terms/", terms.acceptance_page, name="accept-terms"),
    path("rounds/<slug:slug>/questions", question_views.round_questions, name="round-questions"),
]
