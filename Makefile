PYTHON ?= python3
BIN = .venv/bin
UV ?= uv
SPACE ?= dist/space
COMPILE = $(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make requirements"

.PHONY: run quick test slow adapters pgbouncer chaos fuzz lint audit lowest image space validate requirements

# ARGS="--port 8000" reaches the command.
run: .venv/installed
	@exec $(BIN)/geoshield up --demo $(ARGS)

quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quick -rfE $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow" $(ARGS)

slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow $(ARGS)

# Gymnasium's learner, Inspect, TRL, datasets and the MCP client. It downloads a model of 270 MB.
adapters: .venv-adapters/installed
	.venv-adapters/bin/pytest --numprocesses 2 --dist loadfile tests/adapters $(ARGS)

# The tests that lean hardest on a database session.
pgbouncer: .venv/installed-dev
	$(BIN)/python -m tests.harness.servers --pgbouncer $(BIN)/pytest --numprocesses 2 --dist loadfile \
		tests/submissions/test_hangs.py tests/submissions/worker/test_evaluation.py tests/submissions/test_leases.py \
		tests/geoshield_site/database tests/geoshield_site/test_backup.py tests/organize/test_archive.py \
		tests/leaderboard/test_publishing.py tests/environment/test_processes.py tests/environment/test_storage.py $(ARGS)

# ARGS="--faults 60 --seed 7" reaches the command. The default is 1,000 faults, in about a quarter of an hour.
chaos: .venv/installed-dev .venv-openenv/installed
	$(BIN)/python -m tests.chaos $(ARGS)

# ARGS="bundle --seconds 600" reaches the command. atheris has wheels for few systems, so only this needs it.
fuzz: .venv/installed-dev
	$(BIN)/pip install --quiet 'atheris>=3,<4'
	$(BIN)/python -m tests.fuzz $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

audit: .venv/installed-dev
	$(BIN)/geoshield audit $(ARGS)

# Proves the floors in pyproject.toml, on the embedded default and on PostgreSQL and Redis.
lowest: .venv/installed-dev
	$(UV) venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(UV) pip install --quiet --python .venv-lowest/bin/python --resolution lowest-direct '.[llm,audit]'
	env -u DATABASE_URL -u REDIS_URL $(BIN)/python -m tests.harness.installed .venv-lowest
	$(BIN)/python -m tests.harness.servers $(BIN)/python -m tests.harness.installed .venv-lowest

# Builds the image, and has it rank the sample agent.
image: | $(BIN)/pip
	tests/image/build.sh

# The last commit as a folder to upload to a Hugging Face Space, which takes binary files only through LFS.
space:
	@test ! -e "$(SPACE)" || { echo "$(SPACE) exists already: remove it, or name another with SPACE=…" >&2; exit 2; }
	mkdir -p "$(SPACE)"
	git archive HEAD -- . ':!tests' | tar -x -f - -C "$(SPACE)"
	{ printf '%s\n' --- 'title: GeoShield' 'sdk: docker' 'app_port: 7860' 'license: mit' ---; \
		git show HEAD:README.md; } > "$(SPACE)/README.md"
	git ls-files --eol -- . ':!tests' \
		| awk -F '\t' '/^i\/-text/ { print "/" $$2, "filter=lfs diff=lfs merge=lfs -text" }' > "$(SPACE)/.gitattributes"

# A dry run before a release. It pushes nothing.
validate: .venv/installed .venv-openenv/installed
	@test -n "$(URL)" || { echo "Name the deployment: make validate URL=http://127.0.0.1:7860" >&2; exit 2; }
	@# A copy, since the validator refuses the symbolic links in .venv-openenv.
	copy=$$(mktemp -d) && trap 'rm -r $$copy' EXIT && cp openenv.yaml Dockerfile $$copy \
		&& .venv-openenv/bin/openenv validate $$copy --level static --skip-build
	.venv-openenv/bin/openenv validate --url "$(URL)"
	@if docker info >/dev/null 2>&1; then docker build --tag geoshield:validate .; \
	else echo "No Docker engine is running: the image was NOT built. Try make image."; fi
	$(BIN)/geoshield smoke "$(URL)"

requirements:
	$(COMPILE) pyproject.toml --extra llm --output-file requirements.txt
	$(COMPILE) pyproject.toml --extra dev --constraint requirements.txt --output-file requirements-dev.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("GeoShield needs Python 3.11 or later: make PYTHON=…")'
	$(PYTHON) -m venv .venv

# uv takes half of pip's time, but does not read pip's settings. So pip installs if those name a mirror, or if uv fails.
.venv/installed: PACKAGES = --quiet --requirement requirements.txt --editable .
.venv/installed: requirements.txt pyproject.toml | $(BIN)/pip
	! $(BIN)/pip config list | grep -q '[.]index-url=' && $(BIN)/pip install --quiet uv==0.14.0 \
		&& $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode $(PACKAGES) \
		|| $(BIN)/pip install $(PACKAGES)
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	@touch $@

# OpenEnv judges the episode API from outside, so it shares no environment with it.
.venv-openenv/installed: requirements-openenv.txt
	$(PYTHON) -m venv .venv-openenv
	.venv-openenv/bin/pip install --quiet --requirement requirements-openenv.txt
	@touch $@

# These libraries take gigabytes, so they stay out of .venv.
.venv-adapters/installed: requirements-adapters.txt pyproject.toml
	$(PYTHON) -m venv .venv-adapters
	.venv-adapters/bin/pip install --quiet --no-compile --requirement requirements-adapters.txt \
		--editable '.[gymnasium,inspect,trl]'
	@touch $@
