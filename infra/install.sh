#!/bin/sh
# Installs the program named if it is missing, or prints the one command that would.
# It leaves no service behind, and stops none that was there.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

can_use_apt() {
    has apt-get || return 1
    as_root=""
    [ "$(id -u)" = 0 ] || { sudo -n true 2>/dev/null && as_root="sudo -n"; }
}

# Without what the package only recommends: for Chromium, that includes network services.
from_debian() {
    can_use_apt && $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

# Debian would start the package's service on every interface, now and at each boot.
from_debian_without_its_service() {
    can_use_apt || return 1
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap '$as_root rm -f $policy' EXIT
        trap 'exit 1' INT TERM
        printf '#!/bin/sh\nexit 101\n' | $as_root tee $policy >/dev/null && $as_root chmod +x $policy || return 1
    fi
    from_debian "$1" && $as_root update-rc.d "$1" disable &&
        $as_root invoke-rc.d --quiet "$1" stop
}

# Debian's redis-server package is a system service and this same link. The program is in redis-tools,
# and acts by the name that it is called by.
redis_from_debian() {
    { has redis-check-rdb || from_debian redis-tools; } &&
        ln -sf "$(command -v redis-check-rdb)" .venv/bin/redis-server
}

# FOLDER PACKAGE...
conda_create() {
    for conda in micromamba mamba conda; do
        has $conda && $conda create -q -y --override-channels -c conda-forge -p "$@" && return
    done
    return 1
}

# Into the checkout: FOLDER PACKAGE PROGRAM...
from_conda_forge() {
    folder=$PWD/$1
    conda_create "$folder" "$2" || return 1
    shift 2
    for program; do ln -sf "$folder/bin/$program" .venv/bin/; done
}

# On Linux, the torch that pip chooses brings 4 GB of GPU libraries, and cannot be imported without them.
wants_cpu_torch() { [ "$(uname)" = Linux ] && [ -z "$TORCH_INDEX" ]; }

# conda-forge's torch needs conda-forge's Python, so .venv is made from that Python and sees its packages.
venv_with_conda_forge_torch() {
    version=$($PYTHON -c 'import sysconfig; print(sysconfig.get_python_version())')
    conda_create "$PWD/.venv/conda" "python=$version" "py$(grep '^torch[<=>]' constraints.txt)=cpu_generic*" &&
        .venv/conda/bin/python -m venv --system-site-packages .venv
}

# uv knows where PyTorch keeps its CPU wheels. What torch depends on is left to pip and its settings.
torch_through_uv() {
    .venv/bin/pip install -q 'uv>=0.8' &&
        .venv/bin/uv pip install --python .venv/bin/python --no-cache --no-deps --torch-backend cpu -c constraints.txt torch
}

has_compose() {
    docker compose version >/dev/null 2>&1 || docker-compose version --short 2>/dev/null | grep -qv '^1\.'
}

give_up() {
    echo "$1 is missing. Run: $2" >&2
    exit 1
}

case $1 in
venv)
    [ -x .venv/bin/pip ] || { wants_cpu_torch && venv_with_conda_forge_torch; } || $PYTHON -m venv .venv
    if [ -n "$TORCH_INDEX" ]; then
        .venv/bin/pip install -c constraints.txt --index-url "$TORCH_INDEX" torch
    elif wants_cpu_torch && ! .venv/bin/pip show -qq torch; then
        torch_through_uv ||
            echo "WARNING: no CPU build of torch could be fetched, so .venv will take about 7 GB. To avoid that, install micromamba or set TORCH_INDEX, and remove .venv." >&2
    fi
    ;;
redis)
    has redis-server || redis_from_debian || { has brew && brew install redis; } ||
        from_conda_forge .redis redis-server redis-server redis-cli ||
        if [ "$(uname)" = Darwin ]; then give_up redis-server "brew install redis"
        else give_up redis-server "sudo apt-get install redis-tools && make redis"; fi
    ;;
chromium)
    has chromium || has chromium-browser || has google-chrome || from_debian chromium ||
        give_up Chromium "sudo apt-get install --no-install-recommends chromium"
    ;;
alertmanager)
    has prometheus-alertmanager || has alertmanager || from_debian_without_its_service prometheus-alertmanager ||
        give_up Alertmanager "sudo apt-get install prometheus-alertmanager && sudo systemctl disable --now prometheus-alertmanager"
    ;;
prometheus)
    has prometheus || from_debian_without_its_service prometheus ||
        give_up Prometheus "sudo apt-get install prometheus && sudo systemctl disable --now prometheus"
    has promtool || from_debian promtool || give_up promtool "sudo apt-get install promtool"
    ;;
compose)
    has_compose || from_conda_forge .compose 'docker-compose>=2.24' docker-compose ||
        give_up "Docker Compose 2" "sudo apt-get install docker-compose-plugin"
    ;;
esac
