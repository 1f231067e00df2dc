version: v2
lint:
  use: [STANDARD]
  ignore: [grpc] # The standard health protocol's names are not ours to choose.
