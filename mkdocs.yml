# `make site` builds this. Its paths start at the repository's root: see scripts/site_hooks.py.
site_name: frit
site_dir: out/site
use_directory_urls: false
hooks: [scripts/site_hooks.py]
plugins: [search]

theme:
  name: readthedocs
  # Pygments colours the code instead, so the site loads nothing from elsewhere.
  highlightjs: false
extra_css: [docs/site.css]
markdown_extensions:
  - codehilite: {guess_lang: false, noclasses: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - README.md
  - Starting:
      - docs/installing.md
      - docs/tour.md
      - docs/concepts.md
      - docs/migrating.md
  - Arrays:
      - docs/arrays.md
      - docs/numbers.md
      - docs/complex.md
      - docs/interop.md
      - docs/storing.md
      - docs/array-api.md
  - Compiling:
      - docs/jit.md
      - docs/python.md
      - docs/transformations.md
      - docs/derivatives.md
      - docs/loops.md
  - Mathematics:
      - docs/random.md
      - docs/linalg.md
      - docs/distributions.md
      - docs/inference.md
  - Solvers and filters:
      - docs/integrate.md
      - docs/optimize.md
      - docs/sparse.md
      - docs/fft.md
      - docs/signal.md
      - docs/ndimage.md
      - docs/nn.md
  - Devices:
      - docs/devices.md
      - docs/cuda.md
      - docs/dask.md
  - Guarantees:
      - docs/reproducibility.md
      - docs/accuracy.md
      - docs/robustness.md
  - Speed:
      - docs/performance.md
      - docs/benchmarks.md
  - Reference:
      - docs/reference.md
      - docs/settings.md
      - Examples: examples/index.md
      - CHANGELOG.md
  - C++ and internals:
      - docs/cpp.md
      - C++ headers: include/frit/index.md
      - docs/architecture.md
      - docs/gpu-kernels.md
      - docs/extending.md
