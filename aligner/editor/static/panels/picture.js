// The picture, which follows the player. The sound is always the player's own.

const DRIFT_S = 0.15; // that is borne while playing, since each jump stutters

export class Picture {
  /**
   * @param {Player} player
   * @param {number} offset where the result's time 0 lies in the video
   */
  constructor(player, offset) {
    this.player = player;
    this.offset = offset;
    this.video = /** @type {HTMLVideoElement} */ (byId("video"));
    this.wanted = Number.NaN;
    this.video.addEventListener("loadeddata", () => this.setShown(this.video.videoWidth > 0));
    this.video.addEventListener("error", () => this.setShown(false));
    this.video.addEventListener("seeked", () => this.follow());
    const picker = /** @type {HTMLInputElement} */ (byId("video-file"));
    picker.addEventListener("change", () => {
      if (picker.files?.[0]) this.open(URL.createObjectURL(picker.files[0]));
    });
  }

  /** @param {string} address */
  open(address) {
    URL.revokeObjectURL(this.video.src);
    this.wanted = Number.NaN;
    this.video.src = address;
  }

  /** @param {boolean} hasPicture */
  setShown(hasPicture) {
    this.video.hidden = !hasPicture;
    document.body.classList.toggle("with-video", hasPicture);
    if (hasPicture) this.follow();
    else if (this.video.src.startsWith("blob:")) warn("This browser finds no picture that it can show in that file.");
  }

  follow() {
    const { video, player } = this;
    if (video.hidden || video.seeking) return;
    const time = player.time + this.offset;
    if (player.playing) {
      if (Math.abs(video.currentTime - time) > DRIFT_S) video.currentTime = time;
      video.playbackRate = player.speed;
      // A pause that comes before it has started rejects the promise.
      if (video.paused && time < video.duration) video.play().catch(() => {});
      this.wanted = Number.NaN;
    } else if (time !== this.wanted) {
      video.pause();
      this.wanted = time;
      video.currentTime = time;
    }
  }
}
