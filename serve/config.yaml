# For `serve deploy serve/config.yaml`, on a cluster whose nodes have lsum installed.
proxy_location: HeadOnly
http_options:
  # Without this line Serve listens on every interface. Beyond loopback, lsum needs LSUM_API_KEY in
  # the nodes' environment, or `api_key_sha256` or `allow_no_key` among the arguments.
  host: 127.0.0.1
  port: 8000

applications:
  - name: lsum
    route_prefix: /
    import_path: lsum_serve.app:build
    args:
      # A model folder, a run, a search or a Hub name that every node can open: an absolute path
      # on a shared disk, or an s3:// URI.
      model: facebook/bart-large-cnn
      min_replicas: 1
      max_replicas: 2
      cpus: 1 # for each replica
      gpus: 0 # for each replica; with 0.5, two share a GPU
      # The check's entailment model adds about 1 GB to each replica. Left out, it is the default
      # one. Give another's name, or null for the fast rules alone.
      # entailment: null
      max_queued: 32 # further requests get 503
