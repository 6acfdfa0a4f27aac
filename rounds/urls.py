from django.urls import path

from rounds import views

urlpatterns = [
    path("rounds/<slug:slug>/rules", views.rules_page, name="round-rules"),
    path("rounds/<slug:slug>/entry", views.entry_page, name="round-entry"),
]
