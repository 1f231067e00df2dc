"""Runs one job, and retries while its pool is full. Usage: client.py ADDRESS CATEGORY PAYLOAD

docs/api.md says how to generate the two modules that it imports from sluice.v1.
"""

import sys
from pathlib import Path

import grpc
from sluice.v1 import jobs_pb2, jobs_pb2_grpc

address, category, payload = sys.argv[1:]
policy = (Path(__file__).parent / "../../deploy/service-config.json").read_text()
with grpc.insecure_channel(address, [("grpc.service_config", policy)]) as channel:
    request = jobs_pb2.RunRequest(category=category, payload=payload.encode())
    try:
        reply = jobs_pb2_grpc.JobServiceStub(channel).Run(request, timeout=30)
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
sys.stdout.buffer.write(reply.result)
