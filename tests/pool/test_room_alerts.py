"""An alert on spare room is no failure, and its actions run all the same."""

import signal

from lib import slotmem
from lib.policies import policy
from lib.system import wait_for
from pool.case import NodeCase, Recorder

HTCONDOR = "23"


class RoomAlerts(NodeCase):
    def names(self, severity):
        return sorted(note.type_instance for note in self.alerts(severity))

    def test_the_elastic_policy_raises_no_alert_on_a_node_with_room(self):
        self.start(policy("elastic")).wait_samples(4)
        self.assertEqual((self.names("FAILURE"), self.complaints()), ([], []))

    def test_only_more_room_is_okay_and_its_end_is_a_warning(self):
        room = 'Above "node_bytes-headroom" 0'
        alerts = slotmem.alert("spare", room) + slotmem.alert(
            "mixed", room, 'Below "node_bytes-available" "100%"')
        rise, clear = Recorder(), Recorder()
        action = slotmem.action("note", 'On "spare"', rise.exec, f'ExecOnClear "{clear.path}"')
        self.start(slotmem.config('Reserve "1M"\n' + alerts, action))
        rise.wait()
        wait_for(lambda: (self.names("OKAY"), self.names("FAILURE")) == (["spare"], ["mixed"]),
                 "both alerts to be raised")
        self.assertEqual(clear.runs(), [])
        self.collectd.stop(signal.SIGTERM)

        self.start(slotmem.config('Reserve "100%"\n' + alerts, action))
        clear.wait()
        wait_for(lambda: self.names("WARNING") == ["spare"] and "mixed" in self.names("OKAY"),
                 "both alerts to clear")
