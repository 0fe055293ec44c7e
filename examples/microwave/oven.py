"""The controller of a microwave oven, built for one product of the family."""

GREETINGS = {
    "English": "Hello",
    "French": "Bonjour",
    "Spanish": "Hola",
    "German": "Hallo",
    "Italian": "Ciao",
}


class Oven:
    """``effects`` is the log of commands to the hardware."""

    def __init__(self, features):
        self.features = features
        self.effects = []
        self.plugged = self.door_open = self.loaded = self.asking = self.cooking = False
        self.lamp = False
        self.seconds = 0
        self.power = "high"
        self.screen = ""

    @property
    def state(self):
        if not self.plugged:
            return "Start"
        if self.cooking:
            return "Cooking"
        if self.asking:
            return "AwaitTime"
        if self._ready:
            return "Ready"
        door, food = "Open" if self.door_open else "Shut", "Food" if self.loaded else "Empty"
        return door + food + ("T" if self.seconds else "")

    @property
    def _ready(self):
        return self.loaded and self.seconds > 0 and not self.door_open

    def init(self):
        self.plugged = True
        self.screen = GREETINGS[self.features["language"]]
        self.effects.append("greet")

    def open(self):
        self.door_open = True
        self._stop()

    def close(self):
        self.door_open = False
        self._update_lamp()

    def insert(self):
        self.loaded = True
        if self.features["weight"] == "analog":
            self.effects.append("show weight")

    def remove(self):
        self.loaded = False

    def press_time(self):
        self.asking = True
        self.effects.append("ask for time")

    def set_time(self, seconds=30):
        self.asking = False
        self._show(seconds)

    def press_power(self):
        self.power = "low" if self.power == "high" else "high"

    def add_minute(self):
        self._show(self.seconds + 60)

    def pick_recipe(self):
        self.power = "low"
        self._show(240)

    def start(self):
        if not self._ready:
            return
        self.cooking = True
        self.effects.append("heater on")
        if self.features["turntable"]:
            self.effects.append("turntable on")
        self._update_lamp()

    def cancel(self):
        if self.cooking:
            self._stop()
        else:
            self._reset()

    def finish(self):
        self._stop()
        if self.features["beeper"]:
            self.effects.append("beep")
        self.effects.append("say done")
        self._reset()

    def _show(self, seconds):
        self.seconds = seconds
        self.screen = f"{seconds // 60}:{seconds % 60:02}"
        self.effects.append("show time")

    def _stop(self):
        if self.cooking:
            self.cooking = False
            self.effects.append("heater off")
            if self.features["turntable"]:
                self.effects.append("turntable off")
        self._update_lamp()

    def _reset(self):
        self.seconds, self.power, self.screen = 0, "high", ""
        self.effects.append("clear time")
        if self.features["clock"]:
            self.effects.append(f"show {self.features['hours']}-hour clock")

    def _update_lamp(self):
        wanted = self.features["light"] and (self.door_open or self.cooking)
        if wanted != self.lamp:
            self.lamp = wanted
            self.effects.append("lamp on" if wanted else "lamp off")
