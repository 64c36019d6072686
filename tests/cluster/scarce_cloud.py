"""Ray's fake provider, as a cloud that has no capacity for the first node that it is asked for."""

from ray.autoscaler._private.fake_multi_node.node_provider import FakeMultiNodeProvider
from ray.autoscaler.node_launch_exception import NodeLaunchException


class Provider(FakeMultiNodeProvider):
    has_refused = False

    def create_node_with_resources_and_labels(self, *arguments, **options):
        if not self.has_refused:
            self.has_refused = True
            raise NodeLaunchException("InsufficientCapacity", "No spot capacity.", None)
        return super().create_node_with_resources_and_labels(*arguments, **options)
