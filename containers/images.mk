# Images for all commands (cpu, gpu) and for each one. docs/clusters.md describes the variables.
ENGINE ?= $(notdir $(shell command -v docker || command -v podman))
BASE ?= python:3.14-slim-trixie
TORCH ?= 2.16.0
NAME ?= cellpipe
SIFS ?= .
TOOLS := $(filter-out cellpipe,$(shell sed -n 's/ = "cellpipe_tools\..*:main"//p' pyproject.toml))
shared = $(if $(filter %-train train-% %-predict gpu,$1),gpu,cpu)

.PHONY: images image-cpu image-gpu $(TOOLS:%=image-%) sif-cpu sif-gpu $(TOOLS:%=sif-%) pins

images: $(TOOLS:%=image-%)

image-cpu image-gpu: image-%:
	$(or $(ENGINE),$(error images need docker or podman)) build $(BUILD_FLAGS) -f containers/Dockerfile --target $* \
		--build-arg BASE=$(BASE) --build-arg TORCH=$(TORCH) -t $(NAME):$* .

.SECONDEXPANSION:
$(TOOLS:%=image-%): image-%: image-$$(call shared,$$*)
	printf 'FROM $(NAME):$(call shared,$*)\nENTRYPOINT ["$*"]\nCMD []\n' | $(ENGINE) build $(BUILD_FLAGS) -t $(NAME):$* -f - containers

sif-cpu sif-gpu $(TOOLS:%=sif-%): sif-%: $(if $(ENGINE),image-%)
ifeq ($(ENGINE),)
	apptainer build --force $(SIF_FLAGS) --build-arg BASE=$(BASE) --build-arg TOOL=$(or $(filter $(TOOLS),$*),cellpipe) \
		--build-arg TORCH=$(if $(filter gpu,$(call shared,$*)),$(TORCH),none) "$(SIFS)/$*.sif" containers/cellpipe.def
else
	folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; $(ENGINE) save -o "$$folder/image.tar" $(NAME):$*; \
		apptainer build --force $(SIF_FLAGS) "$(SIFS)/$*.sif" "docker-archive:$$folder/image.tar"
endif

# Run this with the base image's Python.
pins:
	folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; $(PYTHON) -m venv "$$folder"; \
		"$$folder/bin/pip" install --quiet --upgrade setuptools ".[dask,vendor]"; \
		"$$folder/bin/pip" freeze --all --exclude cellpipe --exclude pip > containers/requirements.txt
