# The executors of RocketMQ's client and broker.
pools:
  consume: {type: consumer, core: 20, max: 64, queue_size: -1}
  async_sender: {type: fixed, size: {per_cpu: 1}, queue_size: 50000}
  remoting: {type: fixed, size: 8, queue_size: -1}
  send: {type: fixed, size: {per_cpu: 1, at_most: 4}, queue_size: 10000, max_queue_wait: 200ms}
  pull: {type: fixed, size: {per_cpu: 2, plus: 16}, queue_size: 100000, max_queue_wait: 5s}
  query: {type: fixed, size: {per_cpu: 1, plus: 8}, queue_size: 20000}
  heartbeat: {type: fixed, size: {per_cpu: 1, at_most: 32}, queue_size: 50000, max_queue_wait: 31s}
  admin: {type: fixed, size: 16, queue_size: 10000, max_queue_wait: 5s}
