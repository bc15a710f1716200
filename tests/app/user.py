"""A person at the app with no JavaScript: they read pages, and send the forms that are on them."""

from dataclasses import dataclass
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient

from tests.app.served import mounted


@dataclass
class Shown:
    client: TestClient
    response: object

    def __post_init__(self):
        self.status = self.response.status_code
        self.html = BeautifulSoup(self.response.text, "html.parser")

    def texts(self, selector):
        return [" ".join(found.get_text().split()) for found in self.html.select(selector)]

    @property
    def title(self):
        return self.texts("h1")[0]

    @property
    def text(self):
        return self.texts("main")[0]

    def follow(self, label):
        link = next(a for a in self.html.select("main a") if label in a.get_text())
        return Shown(self.client, self.client.get(urljoin(str(self.response.url), link["href"])))

    def tick(self, name, on=True):
        """Tick or untick the card's row of that field."""
        row = next(r for r in self.html.select(".field") if r.code.text == name)
        row.input.attrs.pop("checked", None)
        row.input.attrs |= {"checked": ""} if on else {}
        return self

    def type(self, label, text):
        """Put `text` in each box whose label starts so."""
        for box in self._boxes(label):
            if box.name == "select":
                for option in box.select("option"):
                    option.attrs.pop("selected", None)
                    option.attrs |= {"selected": ""} if option.text == text else {}
            elif box.name == "textarea":
                box.string = text
            else:
                box["value"] = text
        return self

    def value(self, label):
        return value_of(self._boxes(label)[0])

    def _boxes(self, label):
        boxes = self.html.select(f"[name][aria-label^='{label}']")
        assert boxes, f"The page has no box labelled {label!r}."
        return boxes

    def press(self, label, nth=0, **entered):
        """Send the form of the `nth` button so labelled, with `entered` in place of its values."""
        button = [b for b in self.html.select("main button") if b.text.startswith(label)][nth]
        form = button.find_parent("form")
        values = {}
        for name, value in _values(form, button):
            values.setdefault(name, []).append(value)
        address = button.get("formaction") or form.get("action") or self.response.url.path
        if form.get("method") == "post":
            return Shown(self.client, self.client.post(address, data=values | entered))
        return Shown(self.client, self.client.get(address, params=values | entered))


def value_of(control):
    if control.name == "select":
        option = control.select_one("[selected]") or control.option
        return option.get("value", option.text)
    return control.get("value", control.text)


def _values(form, button):
    for control in form.select("input[name], select[name], textarea[name]"):
        if control.get("type") not in ("checkbox", "radio"):
            yield control["name"], value_of(control)
        elif control.has_attr("checked"):
            yield control["name"], control.get("value", "on")
    if button.has_attr("name"):
        yield button["name"], button["value"]


class User:
    def __init__(self, workspace, name, source="clinic"):
        self.client = TestClient(
            mounted(workspace),
            headers={"Sec-Fetch-Site": "same-origin"},
            cookies={"user": name} if name else None,
        )
        self.base = f"/review/sources/{source}/"

    def open(self, address=""):
        return Shown(self.client, self.client.get(urljoin(self.base, address)))

    def post(self, address, **values):
        return Shown(self.client, self.client.post(self.base + address, data=values))
