"""What people do with pretrained networks instead: DINOv2 through Transformers, and fine-tuning ResNet-18.

Both run on one core, in the fastest precision that it has, and count their CPU time. They are slow, so they keep
their progress in a file, and go on from it.
"""

import io
import pickle
import time
from dataclasses import dataclass, field

import numpy as np
import torch
import transformers
from PIL import Image, ImageOps
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from imgsweep.reading.sources import open_dataset

SETS = {
    "corel1k": "corel1k",
    "trashnet": "trashnet",
    "leaf": "leaf",
    "orl": "orl",
    "tile": "tile/by-tile.csv",
    "cifar-small": "cifar/cifar-small.zip",
}
DINO = "facebook/dinov2-small"
RESNET = "microsoft/resnet-18"
EPOCHS = 5
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = torch.tensor([0.229, 0.224, 0.225])
HAS_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))

torch.set_num_threads(1)
threadpool_limits(1)
transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()


@dataclass
class Progress:
    """`seconds` leaves out importing the libraries and loading the network, in the peer's favour."""

    seconds: float = 0
    done: list = field(default_factory=list)  # the result of each step
    state: object = None

    @classmethod
    def load(cls, path):
        return pickle.loads(path.read_bytes()) if path.exists() else cls()

    def record(self, path, result, *, started):
        self.seconds += time.process_time() - started
        self.done.append(result)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(self))
        draft.replace(path)


def open_set(inputs, name):
    return open_dataset(inputs.path(SETS[name]))


def picture(file):
    return Image.open(io.BytesIO(file.read())).convert("RGB")


def transformers_rows(inputs, name):
    """The class token beside the mean patch, after the network's own preprocessing; and the seconds that it took."""
    path = inputs.made / "peers" / f"{name}-dinov2.pickle"
    progress = Progress.load(path)
    files = open_set(inputs, name).images
    dtype = torch.bfloat16 if HAS_BFLOAT16 else torch.float32
    processor = transformers.AutoImageProcessor.from_pretrained(DINO)
    network = transformers.AutoModel.from_pretrained(DINO, dtype=dtype)
    for start in range(16 * len(progress.done), len(files), 16):
        started = time.process_time()
        pixels = processor([picture(file) for file in files[start : start + 16]], return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            tokens = network(pixels.to(dtype)).last_hidden_state.float().numpy()
        progress.record(path, np.hstack([tokens[:, 0], tokens[:, 1:].mean(axis=1)]), started=started)
    return np.concatenate(progress.done), progress.seconds


def logistic_regression(train_rows, labels, test_rows):
    search = LogisticRegressionCV(
        l1_ratios=[0], class_weight="balanced", scoring="balanced_accuracy", max_iter=1000, use_legacy_attributes=False
    )
    return make_pipeline(StandardScaler(), search).fit(train_rows, labels).predict(test_rows)


def fine_tuned(train, test, path):
    """The predictions of ResNet-18 after all its layers were trained, and the seconds that both took.

    Whole images at 224x224, flipped at random; AdamW in one cycle up to 5e-4; classes weighted to count alike.
    """
    progress = Progress.load(path)
    torch.manual_seed(0)
    network = transformers.AutoModelForImageClassification.from_pretrained(
        RESNET, num_labels=len(train.classes), ignore_mismatched_sizes=True
    ).to(memory_format=torch.channels_last)
    steps = -(-len(train) // 32)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-4, epochs=EPOCHS, steps_per_epoch=steps)
    learners = (network, optimiser, schedule)
    if progress.state:
        for learner, state in zip(learners, progress.state, strict=True):
            learner.load_state_dict(state)
    loss = torch.nn.CrossEntropyLoss(torch.tensor(1 / np.bincount(train.labels), dtype=torch.float32))

    def scores(files, flips):
        resized = [picture(file).resize((224, 224), Image.Resampling.BILINEAR) for file in files]
        stack = np.stack([ImageOps.mirror(one) if flip else one for one, flip in zip(resized, flips, strict=True)])
        pixels = (torch.from_numpy(stack) / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
        with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16):
            return network(pixels.permute(0, 3, 1, 2)).logits.float()

    for epoch in range(len(progress.done), EPOCHS):
        started = time.process_time()
        random = np.random.default_rng(epoch)
        network.train()
        for rows in np.array_split(random.permutation(len(train)), steps):
            optimiser.zero_grad()
            batch = train.subset(rows)
            loss(scores(batch.images, random.random(len(rows)) < 0.5), torch.tensor(batch.labels)).backward()
            optimiser.step()
            schedule.step()
        progress.state = [learner.state_dict() for learner in learners]
        progress.record(path, None, started=started)
    if len(progress.done) == EPOCHS:
        started = time.process_time()
        network.eval()
        with torch.inference_mode():
            batches = (test.images[start : start + 32] for start in range(0, len(test), 32))
            predicted = torch.cat([scores(files, [False] * len(files)).argmax(dim=1) for files in batches])
        progress.record(path, predicted.numpy(), started=started)
    return progress.done[-1], progress.seconds
