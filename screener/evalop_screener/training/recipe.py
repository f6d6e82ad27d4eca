"""Everything that decides what training makes, apart from the skills."""

from pydantic import Field

from evalop.plugins import Model


class Recipe(Model):
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    seed: int = Field(default=0, ge=0, lt=2**31)
    lora_rank: int = Field(default=16, ge=0, le=512)
    learning_rate: float = Field(default=5e-4, gt=0, le=1)
    batch: int = Field(default=12, ge=2, le=4096)
    context: int = Field(default=128, ge=16)
    adaptation_steps: int = Field(default=60, ge=2)
    skimming_steps: int = Field(default=1200, ge=2)
    contrast_steps: int = Field(default=750, ge=2)
