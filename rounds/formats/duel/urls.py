from django.urls import path

from rounds.formats.duel import form, views

urlpatterns = [
    path("organize/new-duel", form.new_duel, name="organize-new-duel"),
    path("rounds/<slug:slug>/replays/<slug:blue>/<slug:red>/<int:map>", views.replay, name="duel-replay"),
    path("api/v1/rounds/<slug:slug>/campaigns", views.CampaignsView.as_view(), name="round-campaigns"),
]
