import pytest
from pyflink.java_gateway import get_gateway

from flink_lineage.flink.jvm.connections import own_client
from flink_lineage.flink.jvm.java import java_class


@pytest.mark.core
def test_objects_released_together_leave_the_jvm_and_others_stay():
    j_held = get_gateway().java_gateway_server.getGateway().getBindings()
    with own_client().releasing_together():
        kept = java_class("java.lang.StringBuilder")("kept")
        dropped = [java_class("java.lang.Object")()._target_id for _ in range(2_500)]
        assert dropped[0] in j_held

    assert not any(map(j_held.containsKey, dropped))
    assert str(kept) == "kept"
