# Sends this checkout to a cluster whose nodes have lsum's dependencies. From the checkout's root:
#   ray job submit --runtime-env jobs/runtime_env.yaml -- python -m lsum_jobs run demo --out DIR
working_dir: .
# Only the root of working_dir is on the path, and these packages lie below it.
py_modules: [jobs/lsum_jobs, serve/lsum_serve]
excludes: [.git, .venv, runs, tests, docs]
env_vars:
  # After `ray job stop`, time to finish the update and save a checkpoint. Ray's default is 3 s.
  RAY_JOB_STOP_WAIT_TIME_S: "300"
