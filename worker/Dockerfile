# The one image of the worker, Flower and the orchestrator.
FROM python:3.13-slim

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONSAFEPATH=1 PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/numba HOME=/tmp
WORKDIR /source

# The dependencies first, so that a change to the code does not fetch them again.
COPY pyproject.toml requirements.lock ./
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], *p['optional-dependencies']['s3'], sep='\n')" > requirements.txt \
    && pip install --quiet --constraint requirements.lock -r requirements.txt hatchling

# Numba uses only a cache that it could write to, and the user is not known until a container starts.
COPY . .
RUN pip install --quiet --no-deps --no-build-isolation . \
    && python -m imgsweep_worker.warm_up && chmod -R a+rwX $NUMBA_CACHE_DIR && mkdir -m 1777 /downloads

WORKDIR /work
ENTRYPOINT ["python", "-m", "imgsweep_worker.entrypoint"]
CMD ["worker"]
